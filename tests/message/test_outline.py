import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.message.model import File
from mailhold.message.outline import outline

MIXED = "Content-Type: multipart/mixed; boundary=b\n\n"


def read(text):
    return outline(text.replace("\n", "\r\n").encode("latin-1"))


def page(html):
    (part,) = read(f"Content-Type: text/html\n\n{html}").html
    return part


def test_addresses_are_shown_with_all_that_stands_beside_them():
    shown = read(
        "From: =?utf-8?q?J=C3=B6?= <me@x.test>\nSubject: =?utf-8?b?YQ==?=\n =?latin-1?q?=E9?= b\n"
        'To: "Doe, Pat" <p@x.test>,\n q@x.test (a, secret)\nTo: r@x.test\nCc: Team: c@x.test;\n\n'
    )
    assert (shown.sender, shown.subject) == ("Jö <me@x.test>", "aé b")
    assert shown.to == ('"Doe, Pat" <p@x.test>', "q@x.test (a, secret)", "r@x.test")
    assert shown.cc == ("Team: c@x.test;",)


def test_every_part_is_shown():
    inner = "Subject:  kept\n\nInner"
    shown = read(
        f"{MIXED}Before\n--b\n\nOne\n--b \nContent-Type: text/plain; charset=windows-874\n\n\xa1\n"
        f"--b\nContent-Type: message/rfc822\n\n{inner}\n"
        "--b\nContent-Type: text/plain; name=a.txt\nContent-Transfer-Encoding: base64\n\nYQo\n"
        "--b\nContent-Type: x/y\n\n?\n--b--\nAfter"
    )
    assert shown.texts == ("Before", "After", "One", "ก")
    assert shown.files == (
        File("attachment-1.eml", inner.replace("\n", "\r\n").encode(), "message/rfc822"),
        File("a.txt", b"a\n", "text/plain"),
        File("attachment-3.bin", b"?", "x/y"),
    )
    assert shown.complete


@pytest.mark.parametrize(
    "headers",
    [
        "X-Note: secret",
        "Reply-To: secret@x.test",
        "Subject: a\nSubject: secret",
        "From: a@x.test\nFrom: secret@x.test",
        "References: <a@x> secret",
        "In-Reply-To: (secret) <a@x>",
        "Date: Wed, 04 Mar 2026 10:00:00 +0000 (secret)",
        "MIME-Version: 1.0 (secret)",
        "Content-Type: text/plain; note=secret",
        "Content-Type: text/plain; boundary=secret",
        "Content-Type: text/plain; charset=utf-8; charset=secret",
        "Content-Type: text/plain; charset=utf-8 (secret)",
        "Content-Type: x/y; name=secret\nContent-Disposition: attachment; filename=a",
        'Content-Disposition: attachment; filename="secret/a"',
        "Content-Disposition: attachment; filename=secret; filename*=utf-8''a",
        "Content-Disposition: secret",
        "Content-Transfer-Encoding: secret",
        "Content-Type: multipart/secret; boundary=b",
        MIXED + "--b\nTo: secret@x.test",
        MIXED + "--b\nContent-Description: secret",
    ],
)
def test_no_header_hides_anything(headers):
    shown = read(f"{headers}\n\nHi\n--b\n\nHo\n--b--\n")
    assert any("secret" in value for _, value in shown.other_headers)


@pytest.mark.parametrize(
    "text",
    [
        "Content-Transfer-Encoding: base64\n\nYQ==c2VjcmV0",
        "Content-Transfer-Encoding: base64\n\nYQ!!",
        "Content-Transfer-Encoding: x-uuencode\n\nbegin",
        "Content-Type: text/plain; charset=unknown\n\na",
        "Content-Type: text/plain; charset=unicode-escape\n\n\\x41",
        "Content-Type: text/plain; charset=utf-8\n\n\xff",
        "Content-Type: text/plain\nContent-Type: text/html\n\na",
        "Content-Type: text\n\na",
        "Subject: a\nnot a header\n\na",
        MIXED + "no boundary",
        MIXED + "--b\n\na\n--b-and-more\n\nb\n--b--",
        MIXED + "--b\n\na\n--b--\n--b\n\nb",
        MIXED + "--b\n\na\n" * 1001,
        "".join(f"Content-Type: multipart/mixed; boundary={n}x\n\n--{n}x\n" for n in range(2000)),
        "Content-Type: text/html\n\n" + "<b>" * 20_001,
        "Content-Type: text/html\n\n<p x='<>' " + " ".join(f"a{n}" for n in range(600)),
    ],
    ids=lambda text: text[:70],
)
def test_what_cannot_be_shown_for_sure_is_incomplete(text):
    assert not read(text).complete


@pytest.mark.parametrize(
    "html",
    [
        '<p style="display:none">se<b>cret</b></p>',
        "<head><title>secret</title></head>",
        "<!-- secret --><html></html>",
        "<html></html><!-- secret -->",
        "<!--[if mso]><p>secret</p><![endif]-->",
        "<template><p>secret</p></template>",
        "<frameset></frameset>secret",
        "<script>secret</script>",
        '<img alt="secret">',
        '<input type="hidden" value="secret">',
        '<iframe srcdoc="&lt;p>secret"></iframe>',
        '<style>p::after { content: "a;" "\\73 ecret" }</style>',
        "<style>/* secret */</style>",
    ],
)
def test_hidden_html_text_is_shown(html):
    assert "secret" in page(html).text


@pytest.mark.parametrize(
    "html",
    [
        '<img src=" URL ">',
        '<img srcset="cid:a 1x,URL 2x">',
        '<picture><source srcset="cid:a, URL"></picture>',
        '<table background="URL"></table>',
        '<video poster="URL"></video>',
        '<object data="URL"></object>',
        '<link rel="stylesheet" href="URL">',
        '<base href="URL">',
        '<svg><image xlink:href="URL"/></svg>',
        '<meta http-equiv="refresh" content="0; url=URL">',
        '<p style="background: Url( URL )">',
        "<p style=\"background: u\\72l('URL')\">",
        "<p style=\"background: image-set('URL' 1x)\">",
        '<style>@import "URL";</style>',
        "<p style=\"mask: image-set('cid:a'); background: image-set('URL')\">",
        "<style>@import url(URL);</style>",
        '<!--[if mso]><v:fill src="URL"/><![endif]-->',
        '<noscript><img src="URL"></noscript>',
        '<select><img src="URL"></select>',
    ],
)
def test_every_address_that_would_be_loaded_is_listed(html):
    address = "https://x.test/a,b?c=d"
    assert page(html.replace("URL", address)).remote == (address,)


def test_a_css_comment_hides_no_address():
    css = '/* url("cid: */ @import/**/"https://x.test/a"; p { background: url(https://x.test/b) }'
    assert {"https://x.test/a", "https://x.test/b"} <= set(page(f"<style>{css}</style>").remote)


def test_unclosed_formatting_does_not_multiply():
    opened = "".join(f'<b title="t{number}">' for number in range(300))
    assert page(f"<p>{opened}" + "<p>x" * 300).text.count("[t7]") == 1


def test_a_file_name_may_state_its_language():
    shown = read("Content-Type: x/y; name*=iso-8859-1'de'Gr%FC%DFe\n\na")
    assert (shown.files[0].name, shown.complete) == ("Grüße", True)


def test_links_are_listed_with_their_labels():
    part = page(
        '<p>See <a href="https://x.test/?a=1&amp;b=2">your <b>bank</b></a>.'
        '<form action="https://y.test/"></form>'
    )
    assert part.links == (
        ("your bank", "https://x.test/?a=1&b=2"),
        ("form action", "https://y.test/"),
    )
    assert (part.text, part.remote) == ("See your bank.", ())


def test_an_embedded_image_is_pointed_out():
    (address,) = page(f'<img src="data:image/png;base64,{"A" * 5000}">').remote
    assert address.startswith("data:image/png") and address.endswith("(5,022 characters)")


FRAGMENTS = [
    *[MIXED.encode(), b"--b\r\n", b"--b--\r\n", b"\r\n", b"\r\n\r\n", b"To: ", b"Subject: "],
    *[b"Content-Type: text/html", b"Content-Type: text/plain", b"; charset=", b"; name*0*="],
    *[b"Content-Transfer-Encoding: base64\r\n", b"utf-16", b"hex", b"''", b'"', b"(", b"%ff"],
    *[b"=?utf-8?b?", b"=?\0?q?", b"?=", b"<a href=", b"<!--", b"<style>", b"\\d800 ", b"&#xd800;"],
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=25).map(b"".join))
def test_any_bytes_give_an_outline_that_can_be_stored(raw):
    shown = outline(raw)
    strings = [shown.sender, shown.subject, *shown.to, *shown.texts]
    strings += [value for _, value in shown.other_headers]
    strings += [part.text for part in shown.html] + [file.name for file in shown.files]
    assert b"\0" not in "".join(strings).encode()
    assert all(file.name for file in shown.files)
