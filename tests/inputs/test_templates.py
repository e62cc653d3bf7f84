"""Templates fill in columns, and can neither reach outside them nor run away."""

import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.records import Columns
from truemark.templates import Template, limits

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
        ("{{ input.ljust(10**9) }}", "unsafe"),
        ("{{ '{:999999999}'.format(1) }}", "unsafe"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"),
        pytest.param("{{ " + "(" * 5000 + " }}", "nested too deeply", id="deep"),
    ],
)
def test_a_fault_is_explained(source, words):
    with pytest.raises(ValueError, match=words):
        Template(source).render(CASE)


def repeated(step):
    return (
        "{% set n = namespace(a='ab', b=3) %}{% for i in range(99) %}{% set "
        + step
        + " %}{% endfor %}{{ n.a }}"
    )


@pytest.mark.parametrize(
    "source",
    [
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' * 10**10 }}",
        "{{ 10**10 * [1] }}",
        "{{ input | center(10**10) }}",
        "{{ passages | map('center', 10**10) | list }}",
        "{{ ('a\n' * 10**5) | indent(width=10**5) }}",
        "{{ '%9999999999s' % input }}",
        "{{ '%*s' | format(10**10, input) }}",
        "{{ ('a' * 10**5) | replace('a', 'b' * 10**5) }}",
        "{{ ('a' * 10**5) | replace(new='b' * 10**5, old='a') }}",
        "{{ ('a' * 10**5).replace('', 'b' * 10**5) }}",
        "{{ range(10**5) | join('b' * 10**5) }}",
        "{{ ('a' * 10**5) | join('b' * 10**5) }}",
        "{{ ('a' * 10**5).join('b' * 10**5) }}",
        "{{ passages | batch(10**10, 'x') | list }}",
        "{{ passages | tojson(10**10) }}",
        "{{ 5 | round(-(10**9)) }}",
        "{% for i in range(10**5) %}" + "x" * 1000 + "{% endfor %}",
        repeated("n.a = n.a ~ n.a"),
        repeated("n.a = n.a + n.a"),
        repeated("n.a = [n.a * 9999, n.a]"),
        repeated("n.b = n.b * n.b"),
    ],
    ids=lambda source: source[-60:],
)
def test_a_template_cannot_exhaust_memory(source):
    with pytest.raises(ValueError, match="more than"):
        Template(source).render(CASE)


@pytest.mark.parametrize(
    "source",
    [
        "{% set r = 'a' * 10**5 %}{% for a in r %}{% for b in r if false %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
    ],
)
def test_a_template_cannot_hang(source, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.1)
    with pytest.raises(ValueError, match="runs for more than"):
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
