"""Each page's main use, in a real browser, with no error in its console."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.flows.test_doubt import LOST, PLUGIN
from tests.server.support import TOKEN, serving
from tests.support import require, until, zipped

expect = pytest.importorskip("playwright.sync_api").expect
OFFLINE = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *(
        "--disable-quic",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1",
    ),
]
PATIENCE = 60_000  # Milliseconds.


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    require(path := shutil.which("chromium"), "Chromium is not installed.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0
        yield playwright.chromium.launch(
            executable_path=path, args=OFFLINE, chromium_sandbox=sandbox
        )


@pytest.fixture
def visit(browser):
    """Signs in by the link. Afterwards nothing may have gone wrong, or gone anywhere else."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)

    def visit(server, token=TOKEN):
        def note(request):
            if not request.url.startswith((server.url, "data:")):
                faults.append(request.url)

        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", note)
        page.goto(f"{server.url}/sign-in#token={token}", wait_until="commit")
        page.wait_for_url(server.url + "/")
        return page

    yield visit
    context.close()
    assert faults == []


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_a_question_by_keyboard_leads_to_the_marked_place_on_a_pdf_page(orchard, visit):
    page = visit(orchard)
    page.get_by_label("Type").select_option("pdf")
    page.get_by_role("heading", name="Ask your files").click()
    page.keyboard.type("/how large was the harvest?\n")
    expect(page.locator(".hit mark").first).to_have_text(re.compile("harvest", re.IGNORECASE))
    follow(page, "harvest-report-2024.pdf")
    expect(page.locator(".sheet.loaded rect").first).to_be_visible()
    sheet, mark = (
        page.locator(part).first.bounding_box() for part in (".sheet img", ".sheet rect")
    )
    assert sheet["x"] < mark["x"] < mark["x"] + mark["width"] < sheet["x"] + sheet["width"]
    quoted = page.locator("aside .passage").inner_text()
    follow(page, "Content")
    assert page.locator("mark.marked").first.inner_text() in quoted


def test_a_reader_browses_only_what_they_may_read(orchard, visit):
    page = visit(orchard, orchard.reader.token)
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(
        ["Ask", "Files"]
    )
    follow(page, "Files", "orchard")
    expect(page.locator("#listing .name")).to_have_text(
        ["archive", "data", "handbook", "mail", "reports"]
    )
    assert not page.locator("#drop").count()
    follow(page, "data", "harvest-log.csv")
    expect(page.locator(".document th").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Original").click()
    assert (
        download.value.path().read_bytes() == (orchard.share / "data/harvest-log.csv").read_bytes()
    )
    follow(page, "Details")
    expect(page.locator("main")).to_contain_text("everyone")
    assert "Erase" not in page.locator("main").inner_text()
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    page.goto(orchard.url + "/files")
    page.get_by_label("Token").fill(orchard.reader.token)
    press(page, "Sign in")
    page.wait_for_url("**/files")


def test_no_page_is_wider_than_a_phone(orchard, visit):
    page = visit(orchard)
    page.set_viewport_size({"width": 360, "height": 740})
    sheet = f"/documents/{orchard.id_of(orchard.share / 'finance/budget-2026.xlsx')}"
    job = f"/jobs/{orchard.get('/v1/jobs')['items'][0]['job_id']}"
    for route in (
        *("/?q=harvest", "/files", sheet, f"{sheet}/details", f"{sheet}/versions", "/overview"),
        *("/sources", "/duplicates", "/problems", "/jobs", job, "/flows"),
    ):
        assert page.goto(orchard.url + route).status == 200
        assert page.locator("html").evaluate("page => page.scrollWidth") <= 360, route
    page.goto(orchard.url + "/problems")
    expect(page.get_by_text("in orchard / reports")).to_be_visible()


def test_an_error_that_names_a_long_path_fits_a_phone(orchard, browser):
    headers = {"authorization": f"Bearer {TOKEN}"}
    page = browser.new_page(viewport={"width": 360, "height": 740}, extra_http_headers=headers)
    assert page.goto(f"{orchard.url}/documents/{'long_name' * 20}").status == 404
    assert page.locator("html").evaluate("page => page.scrollWidth") <= 360
    page.close()


def test_files_are_uploaded_compared_and_erased_and_their_text_stays_text(share, visit):
    name = "<img src=x onerror=alert(1)>.html"
    markup = """<title>&lt;script&gt;alert(2)&lt;/script&gt;</title>
        <p>Pears &lt;b&gt;ripen&lt;/b&gt; in {}. <a href="javascript:alert(3)">Click</a>
        <a href="https://a.test/more">More</a> <img src="https://a.test/a.png" alt="A pear"></p>"""
    share.write(name, markup.format("May"))
    with serving(share) as server:
        asset = server.id_of(share / name)
        share.write(name, markup.format("October"))
        until(lambda: server.get(f"/v1/assets/{asset}")["version"] == 2)
        server.settle()
        page = visit(server)
        page.get_by_label("Question").fill('pears "><script>alert(4)</script>')
        press(page, "Ask")
        follow(page, name)
        expect(page.locator(".document")).to_contain_text("Pears <b>ripen</b> in October")
        links = page.locator(".document a")
        assert [link.get_attribute("href") for link in links.all()] == ["https://a.test/more"]
        assert not page.locator("main img, main script, main b").count()
        follow(page, "Versions (2)")
        expect(page.locator(".difference mark")).to_contain_text(["May", "October"])
        follow(page, "Details", "Erase…")
        expect(page.locator("main")).to_contain_text("1 document with 2 versions")
        assert server.names()
        press(page, "Erase for good")
        expect(page.get_by_role("heading", name="Erased")).to_be_visible()
        assert server.names() == []

        follow(page, "Files")
        Path("box.zip").write_bytes(zipped({"in/plums.txt": "Plums are blue."}))
        Path("torn.pdf").write_text("%PDF-1.7\ntorn")
        page.locator("#drop input").set_input_files(["box.zip", "torn.pdf"])
        dropped = page.evaluate_handle(
            "d = new DataTransfer(), d.items.add(new File(['Figs'], 'f.txt')), d"
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
        expect(page.locator("#uploads .badge")).to_have_text(["ready", "failed", "ready"])
        expect(page.locator("#listing")).to_contain_text("Uploads")
        follow(page, "box.zip", "in/plums.txt")
        expect(page.locator(".document")).to_have_text("Plums are blue.")
        follow(page, "box.zip", "in")
        expect(page.locator("#listing .name")).to_have_text(["plums.txt"])
        page.close()


def test_an_operator_follows_a_job_and_clears_the_problems(share, visit, tmp_path):
    share.fill(12)
    share.write("flaky.act", "flaky 3")
    with serving(share, "--poll", "--rescan", "9999") as server:
        until(lambda: server.get("/v1/problems")["items"])
        server.settle()
        page = visit(server)
        follow(page, "Problems", "flaky.act")
        expect(page.locator("main")).to_contain_text("The service is away")
        follow(page, "Problems")
        press(page, "Retry")
        expect(page.locator(".head .badge")).to_have_text("completed")

        share.write("slow.act", "wait go")
        follow(page, "Overview")
        press(page, "Scan")
        until(lambda: list(tmp_path.glob("wait.*.pid")))
        follow(page, "Overview")
        expect(page.locator("section", has_text="Running now")).to_contain_text("0 of 1 file")
        follow(page, "Ingest share")
        press(page, "Cancel")
        expect(page.locator(".head .badge")).to_have_text("canceled")
        follow(page, "Jobs")
        page.get_by_label("State").select_option("canceled")
        page.get_by_label("Kind").select_option("ingest")
        press(page, "Filter")
        expect(page.locator("#live .badge")).to_have_text(["canceled"])
        follow(page, "Ingest share")
        press(page, "Retry")
        expect(page.locator(".head .badge")).to_have_text("running")
        (tmp_path / "go").touch()
        expect(page.locator(".head .badge")).to_have_text("completed")

        for path in share.path.glob("*.txt"):
            path.unlink()
        server.finished(server.admin.post("/v1/ingest").json())
        for link, question, left in (
            ("Allow…", "1 deletion?", 11),
            ("Allow all…", "11 deletions?", 0),
        ):
            follow(page, "Problems", link)
            expect(page.locator("h1")).to_have_text(f"Allow {question}")
            press(page, "Allow")
            expect(page.locator(".head .badge")).to_have_text("completed")
            assert server.get("/v1/status")["held_deletions"] == left
        follow(page, "Problems")
        expect(page.locator(".empty")).to_contain_text("No file has a problem")
        page.close()


def test_a_flow_in_doubt_is_resolved_and_a_source_moved_and_removed(share, visit, tmp_path):
    Path("blind.py").write_text(PLUGIN)
    flow = '[flows.queue]\nsource = { type = "changes" }\nsink = { type = "once" }'
    Path("kontextual.toml").write_text(f'plugins = ["blind.py"]\n{flow}')
    LOST.touch()
    share.write("a.txt", "The same")
    share.write("b.txt", "The same")
    with serving(share) as server:
        page = visit(server)
        follow(page, "Flows")
        expect(page.get_by_role("link", name="Resolve…")).to_be_visible()
        LOST.unlink()
        follow(page, "Resolve…")
        press(page, "It arrived: go on")
        expect(page.locator("#live .badge")).to_have_text("caught up")
        follow(page, "Receipts")
        expect(page.locator("main")).to_contain_text("administrator said that it had arrived")

        follow(page, "Overview", "Duplicates")
        expect(page.locator("main .name")).to_have_text(["share / a.txt", "share / b.txt"])
        moved = shutil.copytree(share.path, tmp_path / "moved")
        follow(page, "Sources", "Move…")
        page.get_by_label("Its new path or URL").fill(str(moved))
        press(page, "Preview")
        expect(page.locator("main")).to_contain_text("2 files and 2 documents keep their ids")
        press(page, "Move the source")
        expect(page.locator("main h2")).to_have_text(["moved"])
        (moved / "c.txt").write_text("New")
        until(lambda: server.names(path=moved) == ["a.txt", "b.txt", "c.txt"])
        follow(page, "Remove…")
        press(page, "Remove the source")
        expect(page.locator(".empty")).to_contain_text("No sources yet")
        assert server.names() == server.get("/v1/status")["watched"] == []
        page.close()
