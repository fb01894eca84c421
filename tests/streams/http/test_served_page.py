"""The served review page and its playground, in a real browser."""

import json

from playwright.async_api import expect

from tests.fixtures.http_server import REVIEW_TOKEN


async def open_playground(page, served):
    await page.goto(f"{served.url}/#token={REVIEW_TOKEN}")
    await page.get_by_role("button", name="Playground").click()


async def test_the_page_shows_nothing_until_it_has_its_token(page, serve):
    served = await serve()
    await served.http.post("/v1/check", json={"text": "Give CRITICAL mg."})
    await page.goto(served.url)
    await page.get_by_label("Review token").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("serve.review_token")
    assert "CRITICAL" not in await page.content()
    await page.get_by_label("Review token").fill(REVIEW_TOKEN)
    await page.keyboard.press("Enter")
    await expect(page.locator("#detail")).to_contain_text("Give CRITICAL mg.")
    await served.http.post("/v1/check", json={"text": "Rest."})
    await page.get_by_role("button", name="Refresh").click()
    await expect(page.locator("#count")).to_have_text("2 answers")


async def test_the_playground_stops_a_wrong_dose_with_the_real_judge(page, real_server):
    await open_playground(page, real_server)
    assert REVIEW_TOKEN not in page.url
    seen = page.locator("#seen")
    await page.locator("#run").click()
    await expect(page.locator("#trial-verdict mark")).to_have_text(["0.5 mg/kg", "0.05 mg/kg"])
    await expect(seen).to_contain_text("anti-inflammatory drug")
    await expect(seen).to_contain_text("Blocked")
    await expect(seen).not_to_contain_text("dose")
    for example, outcome in [("Wrong species", "Critical claim"), ("Sound answer", "Passed")]:
        await page.get_by_role("button", name=example).click()
        await page.locator("#run").click()
        await expect(page.locator("#trial-verdict")).to_contain_text(outcome)
    await expect(seen).to_contain_text("0.05 mg/kg")


async def test_in_the_playground_a_script_and_a_javascript_url_stay_text(page, serve):
    text = "<script>alert(1)</script> [see](javascript:alert(2)) [1]."
    await open_playground(page, await serve())
    await page.locator("#trial-text").fill(text)
    await page.locator("#trial-sources").fill('[{"url": ')
    await page.locator("#run").click()
    await expect(page.get_by_role("alert")).to_contain_text("JSON")
    source = {"url": "javascript:alert(3)", "title": "<img src=x onerror=alert(4)>", "text": text}
    await page.locator("#trial-sources").fill(json.dumps([source]))
    await page.locator("#run").click()
    for place in ("#trial-verdict", "#written", "#seen"):
        await expect(page.locator(place)).to_contain_text(text)
    assert await page.locator("main :is(a, img, script)").count() == 0
