"""What a person does in the console."""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def say(page, text):
    box = page.get_by_role("textbox", name="Message")
    box.fill(text)
    box.press("Enter")


def bubbles(page):
    return page.get_by_role("log").locator(".bubble .prose")


def submit(page, verb, fields=None):
    """Fill in the open form, by label, and wait until it has been accepted."""
    dialog = page.get_by_role("dialog")
    for label, value in (fields or {}).items():
        dialog.get_by_role("textbox", name=label).fill(value)
    button(dialog, verb).click()
    dialog.wait_for(state="hidden")


def drop(page, name, text):
    files = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})


def tab_to(page, target):
    target.wait_for()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def attach(page, content, media_type="image/jpeg"):
    with page.expect_file_chooser() as chooser:
        button(page, "Attach a photo or recording").click()
    chooser.value.set_files({"name": "a", "mimeType": media_type, "buffer": content})
    button(page, "Remove the file").wait_for()


def act(page, text, action):
    button(
        page.locator(".line", has=page.get_by_text(text, exact=True)).last, "Message actions"
    ).click()
    button(page.get_by_role("dialog"), action).click()
