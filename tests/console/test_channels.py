from playwright.sync_api import expect

from tests.console.gestures import button
from tests.support.networks.telegram import Telegram
from tests.support.servers import eventually


def submit(page, title, verb, fields):
    """Fill in a form that is open over the list of channels."""
    form = page.get_by_role("dialog", name=title)
    for label, value in fields.items():
        form.get_by_label(label).fill(value)
    button(form, verb).click()
    form.wait_for(state="hidden")


def test_she_is_put_on_a_network_and_a_wrong_token_is_explained(page, persona, visit):
    with Telegram() as telegram:
        visit(persona)
        page.get_by_title("Profile").click()
        button(page, "Channels").click()
        row = page.get_by_role("region", name="Telegram")
        button(row, "Connect").click()
        kim = str(telegram.user("Kim"))
        fields = {"Token": "1:wrong", "API address": telegram.url, "Their ids": kim}
        submit(page, "on Telegram", "Connect", fields)
        expect(row).to_contain_text("@BotFather")

        button(row, "Change").click()
        submit(page, "on Telegram", "Save and connect again", {"A new token": telegram.token})
        expect(row).to_contain_text("Connected · @mira_bot")
        assert telegram.token not in page.content()
        telegram.write(dm := telegram.dm("Kim"), "Kim", "hi")
        eventually(lambda: dm.texts() == ["hello!"])

        button(row, "Disconnect").click()
        submit(page, "Disconnect Telegram?", "Disconnect", {})
        expect(row).to_contain_text("Not connected")
