"""Pointing at a photo in the plaque editor."""

WIDTH_PX = 480
# On `photo_dataset(1)`, which shows four teeth with plaque along the gum.
TEETH = [(59, 164), (178, 150), (310, 150), (425, 150)]
PLAQUE, GUM = (301, 71), (240, 20)


def photo_box(page):
    return page.locator(".sheet > img").first.bounding_box()


def spot(page, point_px):
    box = photo_box(page)
    return [box[axis] + px * box["width"] / WIDTH_PX for axis, px in zip("xy", point_px, strict=True)]


def press(page, name):
    page.locator("#lead[aria-busy=true]").wait_for(
        state="detached"
    )  # the page saves no value that is changing
    page.get_by_role("button", name=name, exact=True).click()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
