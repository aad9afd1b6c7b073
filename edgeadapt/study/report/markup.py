"""Building a page as a tree, so that users' text can only ever be text."""

from xml.etree.ElementTree import Element

__all__ = ["Element", "tag"]


def tag(name: str, /, *children: Element | str | None, **attributes: str | float) -> Element:
    """`name` may carry classes, as in `td.number`. An underscore in an attribute is a hyphen."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), value if isinstance(value, str) else f"{value:.5g}")
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element
