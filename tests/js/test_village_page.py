"""The village's page in Chromium, behind its own proxy, with the real embedder."""

import io
import itertools
import json
import re
import shutil
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from offhours_client.npc import LocalEmbedder
from offhours_client.npc.cortex.weights import find_weights
from PIL import Image, ImageStat
from playwright.sync_api import expect

from tests.console.conftest import CHROMIUM, NO_BACKGROUND_NETWORKING
from tests.js.tools import BIN, bundle
from tests.support.db.postgres import cache_dir
from tests.support.npcs import village
from tests.support.npcs.village import DAMAGED_SAVES, REFUSAL, RELEASED_SAVE, holdings, totals
from tests.support.script import in_order
from tests.support.scripted_model import error
from tests.support.servers import ROOT, clean_environment, eventually

pytestmark = pytest.mark.timeout(600)

WEB = ROOT / "examples/village/web"
SCRIPTED = "/?models=/models/&endpoint=/model"
FOR_DEVELOPERS = re.compile(r"HTTP|Offhours|http:|state\.|SELL|TRADE_IN|PAY|Something went wrong")
FILL_STORAGE = """() => {
    for (let size = 2 ** 23, key = 0; size >= 1; key++) {
        try { localStorage.setItem(key, "x".repeat(size)); } catch { size /= 2; }
    }
}"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    bundle(WEB, folder := tmp_path_factory.mktemp("village"))
    LocalEmbedder()("Download the model.")
    (files, *_) = (cache_dir() / "embeddings").glob("models--Xenova--all-MiniLM-L6-v2/snapshots/*")
    shutil.copytree(files, folder / "models/Xenova/all-MiniLM-L6-v2")
    return folder


@pytest.fixture(scope="module")
def address(built, mind, model):
    """What `make village-phone` serves, but on loopback."""
    log = built.with_suffix(".log")
    command = [BIN / "vite", "preview", WEB, "--outDir", built, "--port", "0"]
    settings = clean_environment(url=mind.url, MODEL_URL=model.url, NO_COLOR=1)
    with log.open("w") as out, subprocess.Popen(command, env=settings, stdout=out) as vite:
        try:
            yield eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()))[0]
        finally:
            vite.terminate()


class Player:
    def __init__(self, tab, url):
        self.tab, self.questions, self.agrees = tab, [], True
        self.words, self.purse = tab.get_by_label("Your words"), tab.get_by_label("Purse")
        self.last_line = tab.locator("#log p").last
        self.logged = []
        tab.on("console", lambda message: self.logged.append(message.text))
        tab.on("dialog", self._answer)
        tab.goto(url)

    def _answer(self, dialog):
        self.questions.append(dialog.message)
        return dialog.accept() if self.agrees else dialog.dismiss()

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()
            self.wait()

    def wait(self, seconds=120):
        expect(self.button("Wait")).to_be_enabled(timeout=seconds * 1000)

    def enter(self, name="Enter the village"):
        self.button(name).click()
        expect(self.tab.get_by_role("dialog")).to_be_hidden(timeout=120_000)
        self.wait()

    def begin_to_say(self, text):
        self.words.fill(text)
        self.words.press("Enter")

    def say(self, text, seconds=120):
        self.begin_to_say(text)
        self.wait(seconds)
        assert self.words.input_value() == "", "\n".join(
            [self.last_line.inner_text(), *self.logged]
        )

    def saved(self, slot="village-autosave"):
        return json.loads(self.tab.evaluate("slot => localStorage[slot]", slot))

    def put(self, slot, text):
        self.tab.evaluate("([slot, text]) => { localStorage[slot] = text }", [slot, text])


@pytest.fixture(autouse=True)
def _answers(script):
    script["NpcAnswer"] = village.answer


@pytest.fixture
def player(tab, address):
    return Player(tab, address + SCRIPTED)


def test_it_trades_both_ways_and_a_refusal_is_only_the_npcs_words(tab, address, script):
    tab.clock.install(time=datetime.now(UTC) + timedelta(minutes=7))
    player = Player(tab, address + SCRIPTED)
    for _ in range(3):
        tab.keyboard.press("Escape")
    player.enter()
    at_first = totals(player.saved())
    player.press("forge")
    player.say("A sword, please.")
    expect(tab.locator(".npc")).to_contain_text("<b>Aye</b>")
    player.say("Two daggers, please.")
    for line in (
        "I want to buy a shield",
        "I want to sell my shield",
        "My horse is called Juniper, and I want three swords",
    ):
        player.say(line)
        expect(player.last_line).to_have_text(REFUSAL)
        expect(player.purse).to_have_text("7 gold1 × sword2 × dagger")
    assert "Juniper" in json.dumps(player.saved()["npcs"]["memories"]["brom"])
    player.say("I want to sell my dagger")
    sold = holdings(player.saved())["player"]
    assert sold["dagger"] == 1 and sold["gold"] > 7

    # A model that will not take no for an answer.
    player.press("cave", "Hunt", "square")
    script["NpcAnswer"] = {"action": {"type": "HIRE"}, "dialogue": "You are hired."}
    player.say("Any work?")
    expect(player.last_line).to_have_class("npc")
    script["NpcAnswer"] = village.answer
    player.say("Pay me.")
    assert holdings(player.saved())["player"]["gold"] == sold["gold"] + 25
    assert totals(player.saved()) == at_first
    story = tab.get_by_role("log").inner_text()
    assert "You are hired" not in story and not FOR_DEVELOPERS.search(story)

    player.press("inn")
    script["NpcAnswer"] = {"action": None, "dialogue": "こんにちは。"}
    player.say("こんにちは。誰が sword を買った？")
    expect(player.last_line).to_have_text("こんにちは。")
    assert "Brom told you: Wren bought sword" in script.last_prompt("NpcAnswer")
    same, new = ({"action": None, "dialogue": line} for line in ("Lovely day.", "Rain is due."))
    script["NpcAnswer"] = in_order(same, same, same, new)
    for question in ("How is trade?", "Who owns the mill?", "Shall I need a cloak?"):
        player.say(question)
    expect(player.last_line).to_have_text("Rain is due.")
    player.press("Wait", "Wait", "Wait", "Wait", "forge")
    expect(player.words).to_be_disabled()


def test_no_fault_in_a_round_costs_the_player_anything(tab, address, script):
    tab.clock.install()
    player, line, process = Player(tab, address + SCRIPTED), "A dagger, please.", "**/process"
    player.enter()
    player.press("forge")
    before = holdings(player.saved())

    def check_that_nothing_happened():
        player.wait()
        expect(player.words).to_have_value(line)
        expect(player.last_line).to_have_class(re.compile("news"))
        assert not FOR_DEVELOPERS.search(player.last_line.inner_text())
        assert tab.locator(".npc, .player").count() == 0
        expect(player.purse).to_have_text("30 gold")
        assert holdings(player.saved()) == before
        assert not player.saved()["npcs"]["memories"]

    def try_with(pattern, handler):
        tab.route(pattern, handler)
        player.begin_to_say(line)
        check_that_nothing_happened()
        tab.unroute(pattern)

    def failing(step):
        steps = itertools.count()
        return lambda route: route.fulfill(status=500) if next(steps) == step else route.fallback()

    def forge_the_signature(route):
        body = route.fetch().json()
        if signature := body["instruction"].get("signature"):
            body["instruction"]["signature"] = f"{signature.rpartition('.')[0]}.{'A' * 86}"
        route.fulfill(json=body)

    try_with("**/models/**", lambda route: route.abort())
    for step in range(4):
        try_with(process, failing(step))
    try_with(process, lambda route: route.fulfill(status=502))
    try_with(process, forge_the_signature)
    for fault in (error("Out of memory.", 500), village.cut_off):
        script["NpcAnswer"] = fault
        player.begin_to_say(line)
        check_that_nothing_happened()
    script["NpcAnswer"] = village.answer

    def wait_in_vain(has_asked):
        for give_up in (player.button("Cancel").click, lambda: tab.clock.fast_forward("03:00")):
            with tab.expect_request(has_asked):
                player.begin_to_say(line)
            player.button("Save").click()
            expect(player.last_line).to_have_text("Saved.")
            assert holdings(player.saved("village-save")) == before
            give_up()
            check_that_nothing_happened()

    with script.holding("NpcAnswer"):
        wait_in_vain("**/chat/completions")
    tab.route(process, lambda _route: None)
    wait_in_vain(process)
    tab.unroute(process)

    tab.evaluate(FILL_STORAGE)
    player.say(line)
    expect(player.purse).to_have_text("26 gold1 × dagger")
    expect(tab.get_by_role("alert")).to_contain_text("storage is full")
    player.press("Save")
    expect(player.last_line).to_contain_text("storage is full")
    assert holdings(player.saved()) == holdings(player.saved("village-save")) == before
    tab.evaluate("localStorage.clear()")
    player.press("inn")
    expect(tab.get_by_role("alert")).to_be_hidden()
    assert holdings(player.saved())["brom"] == before["brom"] + Counter(gold=4, dagger=-1)


def test_a_game_outlives_a_reload_a_damaged_save_and_a_second_tab(player, tab, address, script):
    player.put("village-save", RELEASED_SAVE)
    tab.reload()
    player.enter("Continue")
    player.say("A dagger, please.")
    tab.reload()
    player.agrees = False
    player.button("Start anew").click()
    player.enter("Continue")
    player.press("Save", "Load")
    assert [words.split()[0] for words in player.questions] == ["Start", "Overwrite", "Go"]
    assert player.saved("village-save") == json.loads(RELEASED_SAVE)
    expect(player.purse).to_have_text("11 gold1 × sword1 × dagger")
    player.press("inn")
    player.say("Who bought a dagger?")
    assert "Brom told you: Wren bought dagger" in script.last_prompt("NpcAnswer")

    player.agrees, before = True, player.saved()
    for damaged in DAMAGED_SAVES:
        player.put("village-save", damaged)
        player.press("Load")
        expect(player.last_line).to_contain_text("cannot be loaded")
        assert player.saved() == before
    player.put("village-save", RELEASED_SAVE)
    player.press("Load")
    expect(player.purse).to_have_text("15 gold1 × sword")

    other = Player(tab.context.new_page(), address + SCRIPTED)
    other.put("village-autosave", "{")
    other.button("Continue").click()
    expect(other.tab.get_by_role("alert")).to_contain_text("damaged")
    other.enter("Start anew")
    player.press("cave", "Save")
    expect(tab.get_by_role("alert")).to_contain_text("another tab")
    places = [player.saved(slot)["world"]["place"] for slot in ("village-autosave", "village-save")]
    assert places == ["square", "cave"]


@pytest.fixture
def phone(browser):
    """A host name that is not localhost makes an insecure context, as a phone's address does."""
    options = [*NO_BACKGROUND_NETWORKING, "--no-proxy-server"]
    options.append("--host-resolver-rules=MAP laptop.local 127.0.0.1, MAP * ~NOTFOUND")
    with browser.browser_type.launch(executable_path=CHROMIUM, args=options) as second:
        screen = {"width": 375, "height": 620}
        yield second.new_page(viewport=screen, is_mobile=True, has_touch=True, color_scheme="dark")


def test_it_is_played_on_a_phone_over_plain_http(phone, address):
    asked = []
    phone.on("request", lambda request: asked.append((request.url, "range" in request.headers)))
    player = Player(phone, address.replace("127.0.0.1", "laptop.local") + SCRIPTED)
    assert phone.evaluate("[isSecureContext, crypto.subtle]") == [False, None]
    player.enter()
    player.press("forge")
    player.say("A sword, please.")
    assert sum(url.endswith(".onnx") and not is_a_probe for url, is_a_probe in asked) == 1
    expect(player.purse).to_have_text("15 gold1 × sword")
    for width, height in [(375, 620), (667, 320), (844, 340), (568, 300)]:
        phone.set_viewport_size({"width": width, "height": height})
        story = phone.get_by_role("log").bounding_box()
        assert story["height"] >= 190 and story["width"] >= 320
        for part in (player.words, player.purse, *map(player.button, ("Say", "Load", "cave"))):
            expect(part).to_be_in_viewport(ratio=1)
        picture = Image.open(io.BytesIO(phone.screenshot())).convert("L")
        assert ImageStat.Stat(picture).mean[0] < 90


@pytest.mark.local_model
def test_the_model_runs_in_the_tab_over_plain_http(phone, address, built):
    (built / "tiny.gguf").symlink_to(find_weights("smollm2-135m", lambda _: None))
    url = address.replace("127.0.0.1", "laptop.local") + "/?models=/models/&model=/tiny.gguf"
    player = Player(phone, url)
    player.enter()
    player.say("Good morning.", seconds=500)
    expect(phone.locator(".npc")).not_to_be_empty()


def test_the_proxy_serves_only_the_game_and_its_own_page(address):
    def status(path, **headers):
        return httpx.get(address + path, headers=headers, trust_env=False).status_code

    assert status("/rules", Host="laptop.local", Origin="http://laptop.local") == 200
    assert status("/rules", Host="laptop.local", Origin="http://elsewhere.test") == 403
    assert status("/rules", Host="elsewhere.test", Origin="http://elsewhere.test") == 403
    assert httpx.post(f"{address}/npcs/mira/process", json={}, trust_env=False).status_code == 404
