"""What a reader who has only a site's folder, or its archive, can find out."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from zipfile import ZipFile

import pytest
from support.boards import Publisher, files_of, page, scores
from support.cli import truemark

from truemark.board import verify_site
from truemark.board.site.files import ARCHIVE, MANIFEST, manifest, pack
from truemark.errors import InputError
from truemark.store import Store

ROW = "results/default--en--de--chat"
WITH_FIGURES = ("index.html", "all.html", "months/2026-03.html", f"{ROW}/index.html", f"{ROW}/2026-03.html")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verified")
    with chdir(folder), Store(str(folder / "store")) as store:
        publisher = Publisher(store, scale={50.5: "fair"}, changes=[{"date": "2026-03-03", "text": "New."}])
        publisher.imports(scores("a", "2026-02-02", [70, 81]), scores("b", "2026-03-02", [71, 80]))
        publisher.builds()
    return folder / "site"


@pytest.fixture
def site(own_folder, built):
    return Path(shutil.copytree(built, "site"))


def edit(name, old, new):
    content = Path("site", name).read_bytes()
    assert old.encode() in content
    Path("site", name).write_bytes(content.replace(old.encode(), new.encode()))


def cover_tracks():
    """Make the list of files and the archive agree with the folder."""
    files = {name: content for name, content in files_of().items() if name not in (ARCHIVE, MANIFEST)}
    Path("site", MANIFEST).write_text(manifest([*files, ARCHIVE]))
    with ZipFile(Path("site", ARCHIVE), "w") as archive:
        for name, content in (files | {MANIFEST: manifest(files).encode()}).items():
            pack(archive, name, content)


def faults(place="site"):
    return " ".join(verify_site(Path(place)).faults)


def test_every_file_is_checked_in_the_folder_the_archive_and_what_it_unpacks_to(site):
    shutil.unpack_archive(site / ARCHIVE, "unpacked")
    count = len(files_of())
    for place, files in ((site, count), (site / ARCHIVE, count - 1), ("unpacked", count - 1)):
        result = truemark("board", "verify", place)
        assert result.code == 0 and "is intact" in result.out and f"{files} files checked" in result.out


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        *((name, "75.5", "95.5") for name in (*WITH_FIGURES, "pairs/en--de.html", "data.csv", "data.json")),
        (f"{ROW}/2026-02.csv", "70.0", "90.0"),
        ("methodology.html", ">4<", ">40<"),
        ("style.css", "body {", ".notice { display: none } body {"),
        ("sitemap.xml", "all.html", "other.html"),
    ],
)
def test_an_edit_is_found_though_the_list_and_the_archive_agree_with_it(site, name, old, new):
    edit(name, old, new)
    cover_tracks()
    assert f"{name} was altered" in faults() and f"{name} was altered" in faults(site / ARCHIVE)


def test_added_and_removed_pages_are_found_and_a_hosts_files_are_only_named(site):
    for name in ("CNAME", "404.html", ".git/a.html", ".well-known/a.json"):
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text("")
    verified = verify_site(site)
    assert (verified.faults, verified.others) == ([], [".well-known/a.json", "404.html", "CNAME"])
    shutil.copy(site / "index.html", site / "months/2026-04.html")
    (site / "pairs/en--de.html").unlink()
    cover_tracks()
    assert "months/2026-04.html was added" in faults() and "pairs/en--de.html was removed" in faults()


@pytest.mark.parametrize("name", [ARCHIVE, MANIFEST, "site.json", "data.json"])
def test_a_file_that_the_check_relies_on_cannot_be_removed_or_spoilt(site, name):
    (site / name).write_bytes((site / name).read_bytes() + b"x")
    assert faults()
    (site / name).unlink()
    assert faults()


def test_an_archive_with_other_content_than_its_folder_is_found(site):
    edit("index.html", "75.5", "95.5")
    cover_tracks()
    edit("index.html", "95.5", "75.5")
    assert faults() == "site.zip does not hold exactly the files beside it."


def test_an_archive_that_is_not_there_is_bad_input_and_no_tampering():
    result = truemark("board", "verify", ARCHIVE)
    assert result.code == 2 and "There is no site at site.zip" in result.err


def test_line_endings_that_git_changed_are_no_tampering(site):
    edit("data.csv", "\r\n", "\n")
    edit("index.html", "\n", "\r\n")
    assert not faults()


@pytest.mark.parametrize("change", [{"week": "9999-W01"}, {"week": "soon"}, {"board": {}}])
def test_settings_that_make_no_site_are_a_fault(site, change):
    (site / "site.json").write_text(json.dumps(json.loads(page("site.json")) | change))
    assert "do not fit together" in faults()


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES"])
def test_an_archive_past_a_limit_is_refused(site, monkeypatch, limit):
    monkeypatch.setattr(f"truemark.board.site.files.{limit}", 100)
    with pytest.raises(InputError, match="over"):
        verify_site(site / ARCHIVE)


def test_pages_of_another_release_are_never_called_intact_and_their_figures_are_still_checked(site):
    edit("site.json", '"layout": "', '"layout": "other')
    for name in WITH_FIGURES:
        edit(name, "<main>", "<main class=other>")
    cover_tracks()
    verified = verify_site(site)
    assert (verified.faults, set(verified.unchecked), verified.intact) == ([], set(WITH_FIGURES), False)
    for name in WITH_FIGURES:
        edit(name, "75.5", "95.5")
    edit(f"{ROW}/2026-02.csv", "70.0", "90.0")
    cover_tracks()
    assert len(verify_site(site).faults) == len(WITH_FIGURES) + 1


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("methodology.html", ">4<", ">40<"),
        ("style.css", "body {", ".notice { display: none } body {"),
        ("data.json", '"hidden": false', '"hidden": true'),
        ("data.json", "no run was made", "a holiday"),
    ],
)
def test_claiming_another_release_gets_no_edit_verified(site, name, old, new):
    edit("site.json", '"layout": "', '"layout": "other')
    cover_tracks()
    assert verify_site(site).intact
    edit(name, old, new)
    cover_tracks()
    assert not verify_site(site).intact


def test_a_newer_site_json_asks_for_a_newer_truemark(site):
    edit("site.json", '"format": 1', '"format": 2')
    result = truemark("board", "verify", site)
    assert result.code == 2 and "site.json has format 2" in result.err and "Upgrade" in result.err


def test_the_store_does_not_vouch_for_a_site_built_from_other_unsealed_scores(publisher):
    publisher.imports(scores("a", "2026-03-02", [70, 81]))
    publisher.builds()
    assert truemark("board", "verify", "board.yaml", "site").code == 0
    with Store("forger") as store:
        forger = Publisher(store)
        forger.imports(scores("a", "2026-03-02", [90, 91]))
        forger.builds(out="forged")
    result = truemark("board", "verify", "board.yaml", "forged")
    assert result.code == 3 and "not the one that the store built last" in result.out


def test_a_site_of_the_first_release_is_reported_for_what_could_be_checked():
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/site", "site")
    result = truemark("board", "verify", "site")
    assert result.code == 3 and "intact" not in result.out
    assert "only in part" in result.out and "release 0.1.0" in result.out
    assert "Not checked in full: data.json, index.html" in result.out and "not here: all.html" in result.out
    pages = ("index.html", "months/2025-03.html", f"{ROW}/index.html")
    for name in pages:
        edit(name, "<b>85.0", "<b>95.0")
    assert [fault.split()[0] for fault in verify_site(Path("site")).faults] == list(pages)
