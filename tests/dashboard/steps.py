"""What a person does on the page."""

import re

from playwright.sync_api import expect


def card_of(page, sensor):
    return page.get_by_role("article", name=sensor, exact=True)


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def fill_in(page, submit, **values):
    dialog = page.get_by_role("dialog")
    for label, value in values.items():
        dialog.get_by_label(re.compile(f"^{label.replace('_', ' ')}")).fill(value)
    press(dialog, submit)


def prompt_of(page):
    return page.get_by_role("dialog", name="Calibration")


def verdict_of(page):
    return page.get_by_role("dialog", name="Verdict")


def flexion_of(card):
    return card.get_by_role("status", name="Flexion")


def see_accepted(page):
    verdict = verdict_of(page)
    verdict.wait_for()
    assert "Accepted" in verdict.inner_text(), verdict.inner_text()
    press(verdict, "Done")


def see_text_stayed_text(page):
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it overflows"
