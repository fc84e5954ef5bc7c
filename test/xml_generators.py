"""Random documents and paths, small enough that a failure can be read."""

NAMES = ["a", "b", "c", "a", "b", "p:a", "é", "long-name_with.many-parts"]
ATTRIBUTES = ["x", "y", "x", "y", "p:x"]
WORDS = [
    "1",
    "2",
    "3",
    "1",
    "2",
    " 2 ",
    "1.50",
    "-1",
    "k",
    "k l",
    "é€😀",
    "]",
    "]]",
    "'",
    "--",
    "=",
]
ESCAPES = ["&lt;", "&gt;", "&amp;", "&quot;", "&apos;", "&#65;", "&#x20AC;", "&#10;", "&#13;"]
BLANKS = [" ", "\n", "\r\n", "\r", "\t"]
HIDDEN = [
    "<a>",
    "</b>",
    "&",
    "&x;",
    "<?p",
    "<!-",
    "?",
    ">",
    "]",
    "]]",
    "- ",
    "k",
    "\r\n",
    "<![CDATA[",
]
NAMESPACES = {"n": "urn:one", "m": "urn:two"}


def characters(rng, extra):
    if rng.random() < 0.6:
        return rng.choice(WORDS)
    count = rng.choice([1, 2, 3, 3, 120])
    return "".join(rng.choices(WORDS + ESCAPES + BLANKS + extra, k=count))


def hidden(rng, forbidden, extra):
    while True:
        text = "".join(rng.choices(HIDDEN + extra, k=rng.choice([1, 2, 3, 3, 60])))
        text = text.replace(forbidden, " ")
        if forbidden not in text + forbidden[:-1]:
            return text


def aside(rng):
    if rng.random() < 0.5:
        return f"<!--{hidden(rng, '--', ['?>', ']]>', '<!'])}-->"
    return f"<?t {hidden(rng, '?>', ['-->', ']]>', '<!--', '<'])}?>"


def element(rng, depth, name=None, declarations=""):
    name = name or rng.choice(NAMES)
    tag = name + declarations
    if not declarations and rng.random() < 0.05:
        tag += f" xmlns:p='{rng.choice(list(NAMESPACES.values()))}'"
    for attribute in sorted(set(rng.choices(ATTRIBUTES, k=rng.choice([0, 1, 1, 2, 3])))):
        quote, equals = rng.choice("\"'"), rng.choice(["=", "=", "=", " = "])
        value = characters(rng, [">", "]]>", "/>", "-->", "?>"]).replace(quote, "")
        tag += f"{rng.choice(BLANKS)}{attribute}{equals}{quote}{value}{quote}"
    tag += rng.choice(["", "", "", " "])
    if rng.random() < 0.15:
        return f"<{tag}/>"
    content = []
    for _ in range(rng.choice([1, 1, 2, 3, 4, 6]) if depth else rng.choice([0, 1, 1, 1, 2])):
        kind = rng.random()
        if depth and kind < 0.75:
            content.append(element(rng, rng.randrange(depth // 2, depth)))
        elif kind < 0.88:
            content.append(characters(rng, [" >"]))
        elif kind < 0.94:
            content.append(f"<![CDATA[k{hidden(rng, ']]>', ['-->', '?>', '<!-->', '<?>'])}]]>")
        else:
            content.append(aside(rng))
    return f"<{tag}>{''.join(content)}</{name}{rng.choice(['', '', '', ' '])}>"


def document(rng, depth=4):
    prolog = rng.choice(["", '<?xml version="1.0"?>\n', aside(rng)])
    root = element(rng, depth, "a", ' xmlns:p="urn:one"')
    return prolog + root + rng.choice(["", "\n", aside(rng)])


def name_test(rng):
    return rng.choice(["a", "b", "c", "a", "b", "*", "*", "*", "n:a", "m:*", "é"])


def predicates(rng, nesting, chance=0.3):
    text = ""
    while nesting and rng.random() < chance:
        positional = ["1", "2", "last()", "position() < 3", "position() != last()", "last() = 2"]
        text += (
            f"[{rng.choice(positional) if rng.random() < 0.35 else condition(rng, nesting - 1)}]"
        )
    return text


def descent(rng, nesting, steps, ancestor="/ancestor::a"):
    """Steps, each with its slashes in front."""
    text = ""
    for _ in range(steps):
        text += rng.choice(["/", "/", "/", "//"]) + name_test(rng) + predicates(rng, nesting)
    kind = rng.random()
    if kind < 0.2:
        text += rng.choice(["/", "/", "//"]) + rng.choice(["@x", "@y", "@*", "@n:x"])
        text += predicates(rng, nesting, 0.1)
    elif kind < 0.3:
        text += rng.choice(["/", "//"]) + "text()" + predicates(rng, nesting, 0.2)
    if kind < 0.4 and text and rng.random() < 0.3:
        text += rng.choice(["/..", "/..", ancestor]) + rng.choice(["", "/b", "/@x"])
    return text


def branch(rng, nesting):
    start = rng.choice([".", ".", ".", ".", "..", "..", "../..", "", "/a", "ancestor::"])
    if start == "ancestor::":
        start += name_test(rng) + rng.choice(["", "", "[1]", "[2]", "[last()]", "[@x]", "[b][1]"])
    ancestor = "/.." if start.startswith("ancestor") else "/ancestor::a"
    text = start + descent(rng, nesting, rng.choice([0, 1, 1, 1, 2]), ancestor)
    return text.removeprefix("./") if text[:3] != ".//" and text else text or "/"


def branches(rng, nesting):
    return [branch(rng, nesting) for _ in range(rng.choice([1, 1, 1, 1, 2]))]


def path(rng, nesting):
    return f"({' | '.join(branches(rng, nesting))})"


def value(rng, nesting):
    function = rng.choice(["", "", "", "count", "name", "local-name", "normalize-space"])
    return function + path(rng, nesting)


def literal(rng):
    return rng.choice(["1", "2", "1.5", "-1", "'1'", "'k'", "'a'", "''", "'k l'"])


def condition(rng, nesting):
    kind = rng.random()
    if kind < 0.25:
        return f"boolean{path(rng, nesting)}" if kind < 0.05 else path(rng, nesting)
    if kind < 0.65:
        sides = [value(rng, nesting), literal(rng) if kind < 0.55 else value(rng, nesting)]
        rng.shuffle(sides)
        return f" {rng.choice(['=', '=', '!=', '<', '<=', '>', '>='])} ".join(sides)
    if kind < 0.75:
        return f"{rng.choice(['contains', 'starts-with'])}({value(rng, nesting)}, {literal(rng)})"
    if kind < 0.85:
        return f"not({condition(rng, nesting)})"
    operator = rng.choice(["and", "or", "and", "or", "="])
    return f"({condition(rng, 0)}) {operator} ({condition(rng, 0)})"


def row_path(rng):
    def one():
        text = rng.choice(["/a", "/a", "/*", ""]) + predicates(rng, 1, 0.15)
        text = "" if text[:1] == "[" else text
        return text + descent(rng, 2, rng.choice([0, 1, 1, 1, 2, 2])) or "/"

    return " | ".join(one() for _ in range(rng.choice([1, 1, 1, 1, 2])))
