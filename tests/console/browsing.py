"""A tab on the console, which fails its test if the page throws, breaks its policy or calls out."""

from contextlib import contextmanager

from playwright.sync_api import expect

from harness import scaled

# Would be an element, and run, if any of it were taken as markup.
MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold"

# What the browser logs for any refusal, and for a page off loopback without TLS.
HARMLESS = ("Failed to load resource", "The Cross-Origin-Opener-Policy header has been ignored")


class Tab:
    def __init__(self, browser, server, **options):
        self.server, self.faults = server, []
        usual = {"locale": "en-GB", "viewport": {"width": 1280, "height": 800}}
        self.context = browser.new_context(**usual | options, reduced_motion="reduce")
        self.context.set_default_timeout(scaled(30_000))
        self.page = page = self.context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: (self.faults.append(dialog), dialog.dismiss()))
        page.on("console", self._hear)
        page.on("request", self._see)
        self.text, self.label, self.find = page.get_by_text, page.get_by_label, page.locator

    def _hear(self, message):
        if message.type == "error" and not message.text.startswith(HARMLESS):
            self.faults.append(message.text)

    def _see(self, request):
        if not request.url.startswith(f"{self.server.url}/"):
            self.faults.append(request.url)

    def sign_in(self, key, user=None):
        reply = self.context.request.post(
            f"{self.server.url}/v1/sign-in",
            headers={"Authorization": f"Bearer {key}"},
            params={"user": user} if user else {},
        )
        assert reply.ok, reply.text()
        return self

    def go(self, route=""):
        self.page.goto(f"{self.server.url}/console/#/{route}")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name, within=None):
        return (within or self.page).get_by_role("link", name=name, exact=True)

    def shows(self, *texts, within="main"):
        for text in texts:
            expect(self.find(within)).to_contain_text(text)

    def unfold(self, summary):
        """Opens a fold, and gives it."""
        heading = self.find("summary").filter(has_text=summary).last
        heading.click()
        return heading.locator("..")

    def choose_file(self, name, content):
        self.find("input[type=file]").set_input_files(
            {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        )

    def download(self, link):
        """The name that the browser gives the file, and its bytes."""
        with self.page.expect_download() as started:
            link.click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    def run(self, code):
        self.label("Code", exact=True).and_(self.find("textarea")).fill(code)
        self.button("Run").click()

    def assert_picture_loads(self, picture):
        expect(picture).to_have_js_property("complete", True)
        expect(picture).not_to_have_js_property("naturalWidth", 0)

    @contextmanager
    def on(self, server):
        """Lends it to one test, and takes away all that the test leaves."""
        self.server = server
        yield
        self.context.set_offline(False)
        self._note_injection()
        # The console is left first, so that it stores nothing afterwards.
        self.page.goto(f"{server.url}/console/icon.svg")
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.context.clear_cookies()
        for other in self.context.pages[1:]:
            other.close()
        self._assert_no_faults()

    def close(self):
        self._note_injection()
        self.context.close()
        self._assert_no_faults()

    def _note_injection(self):
        if self.find("#injected, img[src=x]").count():
            self.faults.append("markup became an element")

    def _assert_no_faults(self):
        faults, self.faults = self.faults, []
        assert not faults, faults
