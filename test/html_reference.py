"""A plain reference for gpu_html_text: the standard's states, one character at a time."""

import re
from html.entities import html5
from string import ascii_letters

WHITE = " \t\n\r\f"
RCDATA = {"title", "textarea"}
RAW_TEXT = {"xmp", "iframe", "noembed", "noframes", "style"}
BLOCKS = set(
    re.findall(
        r"\w+",
        """address article aside blockquote body caption center dd details dialog dir div dl dt
        fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html iframe
        legend li listing main menu nav noembed noframes ol optgroup option p plaintext pre search
        section summary table tbody textarea tfoot thead title tr ul xmp""",
    )
)
NUMBER = re.compile(r"&#(?:([0-9]+)|[xX]([0-9a-fA-F]+));?")
NAME = re.compile(r"[^ \t\n\r\f/>]*")

# For each state, where each character leads; "" stands for any other. A leading "=" reconsumes.
TAG = {
    "before name": {" ": "before name", "/": "slash", ">": "end", "": "name"},
    "name": {" ": "after name", "/": "slash", ">": "end", "=": "before value", "": "name"},
    "after name": {" ": "after name", "/": "slash", ">": "end", "=": "before value", "": "name"},
    "before value": {" ": "before value", '"': "double", "'": "single", ">": "end", "": "bare"},
    "double": {'"': "after value", "": "double"},
    "single": {"'": "after value", "": "single"},
    "bare": {" ": "before name", ">": "end", "": "bare"},
    "after value": {" ": "before name", "/": "slash", ">": "end", "": "=before name"},
    "slash": {">": "end", "": "=before name"},
}
COMMENT = {
    "start": {"-": "start dash", ">": "end", "": "=text"},
    "start dash": {"-": "dashes", ">": "end", "": "=text"},
    "text": {"-": "dash", "": "text"},
    "dash": {"-": "dashes", "": "=text"},
    "dashes": {">": "end", "!": "bang", "-": "dashes", "": "=text"},
    "bang": {"-": "dash", ">": "end", "": "=text"},
}


def follow(machine, state, html, at):
    """The position after the machine's end, or None if the input ends first."""
    while state != "end":
        if at == len(html):
            return None
        moves = machine[state]
        state = moves.get(" " if html[at] in WHITE else html[at], moves[""])
        at += not state.startswith("=")
        state = state.removeprefix("=")
    return at


def names(html, at, start):
    """Whether `start`, such as "</xmp", stands here as a whole tag name."""
    after = html[at + len(start) : at + len(start) + 1]
    return html[at : at + len(start)].encode().lower() == start.encode() and after in {
        *WHITE,
        "/",
        ">",
    }


def script_end(html, at):
    escapes = dashes = 0
    while at < len(html):
        if escapes == 0 and html.startswith("<!--", at):
            escapes, dashes, at = 1, 2, at + 4
            continue
        if names(html, at, "</script"):
            if escapes < 2:
                break
            escapes = 1
        elif escapes == 1 and names(html, at, "<script"):
            escapes = 2
        elif html[at] == ">" and dashes >= 2:
            escapes = 0
        dashes = dashes + 1 if html[at] == "-" else 0
        at += 1
    return at


def reference(html, at):
    """The characters that the "&" here stands for, and the position after them."""
    if number := NUMBER.match(html, at):
        code = int((number[1] or number[2]).lstrip("0")[:9] or "0", 10 if number[1] else 16)
        if code == 0 or code > 0x10FFFF or 0xD800 <= code < 0xE000:
            code = 0xFFFD
        windows = bytes([code]).decode("cp1252", "ignore") if 0x80 <= code < 0xA0 else ""
        return windows or chr(code), number.end()
    for end in range(min(at + 33, len(html)), at + 1, -1):
        if html[at + 1 : end] in html5:
            return html5[html[at + 1 : end]], end
    return "&", at + 1


def markup(html, at):
    """The kind, name and end of the markup at this "<", or None if it is text."""
    is_end = html.startswith("</", at)
    first = html[at + 1 + is_end : at + 2 + is_end]
    if first and first in ascii_letters:
        name = NAME.match(html, at + 1 + is_end)
        if end := follow(TAG, "before name", html, name.end()):
            return "end" if is_end else "start", name[0].encode().lower().decode(), end
        return "comment", "", len(html)
    if html.startswith("<!--", at):
        return "comment", "", follow(COMMENT, "start", html, at + 4) or len(html)
    if first and (is_end or first in "!?"):
        return "comment", "", html.find(">", at) + 1 or len(html)
    return None


def tokens(html, encoding="utf-8"):
    """Yields (kind, value, begin, end). Kinds: start, end, comment, text and raw."""
    at, element = 0, None
    while at < len(html):
        if element == "script" and (end := script_end(html, at)) > at:
            yield "comment", "", at, end
            at = end
            continue
        is_tag = element is None or (element != "plaintext" and names(html, at, f"</{element}"))
        kind, value, end = "text" if element in RCDATA | {None} else "raw", html[at], at + 1
        if value == "<" and is_tag and (found := markup(html, at)):
            kind, value, end = found
            switches = kind == "start" and value in RCDATA | RAW_TEXT | {"script", "plaintext"}
            element = value if switches else None
        elif element == "style":
            kind = "comment"
        elif value == "\r":
            value = "" if html.startswith("\r\n", at) else "\n"
        elif value == "&" and kind == "text":
            value, end = reference(html, at)
            if value.encode(encoding, "ignore").decode(encoding) != value:
                value, end = "&", at + 1
        yield kind, value, at, end
        at = end


def outside_templates(stream):
    """The tokens, with a template and all in it as comments."""
    depth = 0
    for kind, value, *place in stream:
        if kind in ("start", "end") and value == "template":
            depth = depth + 1 if kind == "start" else max(depth - 1, 0)
            kind = "comment"
        yield "comment" if depth else kind, value, *place


def layout(stream):
    """The text of a stream of tokens, by the rules of docs/text.md."""
    out, owed, pres = [""], "", 0
    for kind, value, *_ in outside_templates(stream):
        if kind in ("start", "end"):
            if value in BLOCKS or (value == "br" and not pres):
                owed = "\n"
            elif value in ("td", "th"):
                owed = owed or " "
            if value == "pre":
                pres = pres + 1 if kind == "start" else max(pres - 1, 0)
            value = "\n" if value == "br" and pres else ""
        for character in "" if kind == "comment" else value:
            if character in WHITE and not pres:
                owed = owed or " "
                continue
            if out[-1] != "\n" and character != "\n":
                out.append(owed)
            if not (out[-1] == character == owed == "\n"):
                out.append(character)
            owed = ""
    return "".join(out).strip(WHITE)


def visible_text(html, encoding="utf-8"):
    return layout(tokens(html, encoding))


FRAGMENTS = [
    *"<<<>>>&&;;##--!!//==??\"\"''   \n\n\r\t\f\x01xXaab01é€😀",
    *re.findall(
        r"\S+",
        """<p> </p> <P <div <br> </br> <br/> <b> </b> <td> <h1> <blockquote> <blockquotes> <p: <a
        <pre> <pre> </pre> </pre> <template> </template> </template> <!-- --> --!> <!--> <!---> <!
        <!DOCTYPE <![CDATA[ ]]> </ </> <? href=" title=' x= <script> <script </script> </SCRIPT
        <style> </style> <title> </title> <textarea> </textarea <xmp> </xmp> <iframe> </iframe>
        <noembed> </noembed> <noframes> </noframes> &amp; &amp &lt &lt; &notit; &notin; &nGt;
        &nvlt; &fjlig; &CounterClockwiseContourIntegral; &nbsp; &euro; &eacute &# &#x &#10; &#13;
        &#32 &#65 &#x41; &#128; &#0; &#xD800; &#1114112; &#x1F600; &NewLine; word beer""",
    ),
    "\r\n",
    "a few plain words, with single spaces between them, that fill more than one vector",
]


def random_html(rng, length):
    """Tag soup. Long runs of one character put the seams between pieces in every state."""
    fragments = rng.sample(FRAGMENTS, rng.choice([8, 25, len(FRAGMENTS)]))
    parts = []
    for _ in range(length):
        parts.append(rng.choice(fragments))
        if rng.random() < 0.1:
            parts.append(rng.choice("a0 9-f\n") * rng.randrange(30, 60))
    if rng.random() < 0.02:
        parts.insert(rng.randrange(length + 1), "<plaintext>")
    return "".join(parts)
