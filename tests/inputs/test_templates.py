"""Templates fill in columns, and cannot reach outside them."""

import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.records import Columns
from truemark.templates import Template

CASE = Columns(
    input="Hi", expected="7", none_given=None, passages=["а", "b"], order={"items": 2, "paid": True}
)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("plain } { text\n", "plain } { text\n"),
        ("{{ Input }}, {{expected}}\n", "Hi, 7\n"),
        ("{{ Input | upper }}\n", "HI\n"),
        ("[{{ none_given }}]", "[]"),
        ("{{ passages }} {{ order }}", '["а", "b"] {"items": 2, "paid": true}'),
        ("{# note #}[{{ none_given }}] {{ passages }} {{ 'x' ~ passages }}", '[] ["а", "b"] x["а", "b"]'),
        ("{{ order.items }} {{ order.paid }} {{ passages | tojson }}", '2 true ["а", "b"]'),
        ("{% for p in passages %}{{ loop.index }}.{{ p }}{{ ';' if not loop.last }}{% endfor %}", "1.а;2.b"),
        ("{{ passages | map('upper') | join(', ') }} {{ '-'.join(passages) }}", "А, B а-b"),
        (
            "{{ '%.2f' | format(expected | float * 2) }} {{ 2 ** 10 }} {{ 7 % 4 }} {{ '-' * 3 }}",
            "14.00 1024 3 ---",
        ),
        ("{{ absent | default('x') }}{% if other is defined %}{{ other }}{% endif %}", "x"),
        ("{% macro m(a) %}<{{ a }}{{ caller() }}>{% endmacro %}{% call m(1) %}2{% endcall %}", "<12>"),
        ("{% set a, b = passages %}{% filter upper %}{{ b }}{{ input[:1] }}{% endfilter %}", "BH"),
        ("{% for k, v in {'a': 1}.items() %}{{ k }}{{ v }}{% endfor %}{{ [1, 2] | sum }}", "a13"),
        ("{{ none_given | trim }}{{ [order, none_given] | join(';') }}", '{"items": 2, "paid": true};'),
        ("{{ 'one two' | wordwrap(3) }} {{ '{:>3}'.format(expected) }}", "one\ntwo   7"),
        ("{{ passages | map('upper') }} {{ passages | select | length }}", '["А", "B"] 2'),
        ("{{ none_given }}{{ [true, none] }}{{ 'a' ~ none ~ true }}", "[true, null]atrue"),
        ("{% raw %}{{ input }}{% endraw %}", "{{ input }}"),
    ],
)
def test_a_template_is_filled_in(source, text):
    assert Template(source).render(CASE) == text
    assert pickle.loads(pickle.dumps(Template(source))).render(CASE) == text


@pytest.mark.parametrize("source", ["{{ input }}", "{{ input | trim }}"])
def test_data_is_never_run_as_a_template(source):
    assert Template(source).render({"input": "{# a {{7*7}}"}) == "{# a {{7*7}}"


def test_variables_are_the_columns_mentioned():
    template = Template("{% for p in Passages %}{{ p }}{{ range(2) }}{% endfor %}{{ note | default('') }}")
    assert (template.variables, template.required) == ({"passages", "note"}, {"passages"})
    assert Template("{{ 1 + 1 }}").is_constant
    assert not Template("{{ range | trim }}").is_constant


def test_a_lone_name_gives_the_cell_itself():
    assert Template("{{ Passages }}").value(CASE) == ["а", "b"]
    assert Template("{{ passages }}!").value(CASE) == '["а", "b"]!'


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ expectd }}", "Did you mean 'expected'"),
        ("{{ expectd | upper }}", "Did you mean 'expected'"),
        ("{{ [expectd] }}", "Did you mean 'expected'"),
        ("{{ expectd.a }}", "Did you mean 'expected'"),
        ("{{ expectd | tojson }}", "Did you mean 'expected'"),
        ("{{ input | uper }}", "Did you mean 'upper'"),
        ("{{ order.total }}", "total"),
        ("a\n{{ input", "line 2"),
        ("{{ Expected Answer }}", "expected_answer"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% include 'other' %}", "cannot include"),
        ("{{ input.__class__ }}", "unsafe"),
        ("{{ passages.append(1) }}", "unsafe"),
        ("{{ '{0.__class__}'.format(input) }}", "unsafe"),
        ("{{ passages | random }}", "not available"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"),
        pytest.param("{{ " + "(" * 5000 + " }}", "nested too deeply", id="deep"),
    ],
)
def test_a_fault_is_explained(source, words):
    with pytest.raises(ValueError, match=words):
        Template(source).render(CASE)


def test_plain_substitution_does_not_load_jinja():
    code = "import sys, truemark.templates as t; t.Template('a {{ b }}').render({'b': 1})"
    code += "; print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["{{ Input }}", "{{passages}}", "{{ none_given }}", "\n", "}", "{ ", "é"])).map(
        "".join
    )
)
def test_plain_substitution_agrees_with_jinja(source):
    assert Template(source).render(CASE) == Template("{# through Jinja #}" + source).render(CASE)
