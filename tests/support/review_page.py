"""What a reviewer does in the browser."""

from playwright.sync_api import expect
from tests.support.services import wait_until

# The page takes an answer that comes sooner than this for a double press.
SHORTEST_LOOK_MS = 270


class ReviewPage:
    def __init__(self, page):
        self.page = page
        # Not the view that is on its way out, nor the next page, which waits unseen.
        self.view = page.locator("main:not([inert]) > :not([inert])")
        self.tiles = self.view.locator(".tile")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def task_id(self):
        return self.view.and_(self.page.locator("[data-task]")).get_attribute("data-task")

    def wait_until_ready(self):
        expect(self.view.locator(".task-footer .primary")).to_be_enabled()

    def wait_for_pictures(self, count):
        """Counts those fetched ahead too."""
        script = "performance.getEntries().filter(({name}) => name.includes('/picture')).length"
        wait_until(lambda: self.page.evaluate(script) >= count)
        self.wait_until_ready()

    def answer(self, key="Enter"):
        """Returns once the page has left the task."""
        self.wait_until_ready()
        answered = self.task_id()
        self.page.wait_for_timeout(SHORTEST_LOOK_MS)
        self.press(key)
        expect(self.page.locator(f'[data-task="{answered}"]')).to_have_count(0)

    def wait_until_saved(self):
        expect(self.page.locator(".save-state")).to_have_text("All saved")

    def expect_heading(self, text):
        expect(self.view.get_by_role("heading", level=1)).to_contain_text(text)

    def expect_marks(self, words):
        """Read from the captions, which is what someone who sees no colours has to go by."""
        words = words.split() if isinstance(words, str) else words
        expect(self.tiles.locator(".caption-text")).to_have_text(words)

    def click(self, label, **options):
        self.page.get_by_role("button", name=label, **options).click()

    def fill_in(self, confirm, **fields):
        """Fills the open dialog's controls, by their names, and waits for it to close."""
        dialog = self.page.get_by_role("dialog")
        for name, value in fields.items():
            dialog.locator(f"[name={name}]").fill(value)
        dialog.get_by_role("button", name=confirm, exact=True).click()
        expect(dialog).to_have_count(0)

    def drop(self, *paths):
        """As from a file manager: a script's own drop event cannot carry a folder."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in "dragEnter", "dragOver", "drop":
            session.send(
                "Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data}
            )

    def on_screen(self, x, y):
        """Where a pixel of a 640 by 480 image is in the editor."""
        picture = self.page.locator(".stage > img").first.bounding_box()
        return picture["x"] + x * picture["width"] / 640, picture["y"] + y * picture["height"] / 480

    def drag(self, start, end, button="left"):
        mouse, start, end = self.page.mouse, self.on_screen(*start), self.on_screen(*end)
        mouse.move(*start)
        mouse.down(button=button)
        mouse.move(*end, steps=2)
        mouse.up(button=button)

    def click_image(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))
