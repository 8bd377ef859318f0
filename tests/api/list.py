"""Lists the public API that `cargo doc` has written to a folder, an item to a line.

It reads the HTML, as rustdoc's JSON leaves out what is re-exported from another crate.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

NOT_THE_API = [
    ".docblock",
    ".tooltip",
    ".item-decl summary",
    # Other crates bring these.
    "#blanket-implementations-list",
    # These name private types.
    "#synthetic-implementations-list .where",
    # The trait has the signature.
    ".method.trait-impl",
]
UNSTABLE_TRAITS = re.compile(r"\b(Freeze|UnsafeUnpin|StructuralPartialEq) for ")


def text(node: LexborNode) -> str:
    return " ".join(node.text().replace("where", " where").split())


def signatures(html: str) -> Iterator[str]:
    page = LexborHTMLParser(html)
    while node := page.css_first(", ".join(NOT_THE_API)):
        node.decompose()
    for node in page.css(".code-header, .structfield > code"):
        yield re.sub(r"^(pub const \w+: .*) = .*", r"\1", text(node))
    # A trait's methods have headers of their own, and a macro's arms are not its use.
    for node in page.css("body:not(.macro) .item-decl"):
        yield text(node).split("{")[0].strip()


def main(folder: Path) -> None:
    index = LexborHTMLParser((folder / "all.html").read_text())
    for name, link in sorted(
        (item.text(), str(item.attributes["href"]))
        for item in index.css(".all-items a")
    ):
        print(name)
        for signature in sorted(set(signatures((folder / link).read_text()))):
            if not UNSTABLE_TRAITS.search(signature):
                print(f"    {signature}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
