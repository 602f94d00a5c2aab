"""The mail texts here are model-written."""

import pytest

from mailhold.message.model import Message
from mailhold.message.safe import safe_read


@pytest.mark.parametrize(
    ("before", "code", "after"),
    [
        ("Your verification code is ", "482913", "."),
        ("Your code is ", "482913", ""),
        ("Your code: ", "482 913", ""),
        ("Your one-time password (OTP) is ", "4829", ". It expires in 10 minutes."),
        ("", "G-482913", " is your Google verification code."),
        ("", "482913", " is your Acme code"),
        ("Use ", "482913", " to sign in."),
        ("Use code ", "482913", " to verify your account."),
        ("Enter this code to log in:\n\n", "K7P-9QX", "\n\nIt is valid for an hour."),
        ("Security code: ", "48291377", "\nCall 555 0100 if this was not you."),
        ("Your confirmation code is ", "482913", ". It expires in 10 minutes."),
        ("Your passcode is ", "4829", "."),
        ("Your access code is ", "482913", "."),
        ("Your PIN is ", "4829", "."),
        ("Your OTP for order 77120 is ", "482913", "."),
        ("Your 2FA code is **", "482913", "**"),
        ("Your sign-in code for Acme:\n\n    ", "4 8 2 9 1 3", "\n"),
        ("Your verification code is ", "2024", "."),
        ("> Your login code is\n> ", "482913", ""),
        ("Here is your code to sign in ", "482913", ""),
        ("Use the verification code below.\n\n", "482913", "\n\nGet 10% off with our app."),
        ("Your verification code is ", "482913", ".\n\nGet 10% off with our app."),
        ("Ihr Bestätigungscode lautet ", "482913", "."),
        ("Votre code de vérification est : ", "482913", ""),
        ("Tu código de verificación es ", "482913", "."),
        ("Ваш код подтверждения: ", "482913", ""),
        ("您的验证码是", "482913", "，5分钟内有效。"),
        ("認証コード：", "482913", ""),
        ("인증번호는 ", "482913", "입니다."),
    ],
)
def test_one_time_codes_are_masked(before, code, after):
    assert safe_read(Message(text=before + code + after)).text == f"{before}[code hidden]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "Order 482913 has shipped. Your order number is 48291377.",
        "Log in to see invoice 482913 for $1299 or 4500 EUR.",
        "I never got the verification code for order 482913.",
        "The verification code has not worked since 2024. Call me on 555 0100 or +44 20 7946 0958.",
        "Use code SAVE20 at checkout.",
        "Your discount code is 482913.",
        "My zip code is 90210, and I cannot log in.",
        "Login fails with error code 40312.",
        "The code is in commit 3fa9c1d, see line 1204 of the login module.",
        "Your booking confirmation code is HX7K2P.",
        "Enter your verification code on the site.\n\nAcme, 1600 Main St, Springfield 62704\n2026",
        "Pin 1024 is wired to the reset line.",
    ],
)
def test_other_numbers_are_left(text):
    assert safe_read(Message(text=text)).text == text


def test_the_subject_and_the_body_say_what_each_others_number_is():
    read = safe_read(Message(subject="Your verification code", text="Hello,\n\n482913\n"))
    assert read.text == "Hello,\n\n[code hidden]\n"
    read = safe_read(Message(subject="Acme: 482913", text="Your verification code is 482913."))
    assert read.subject == "Acme: [code hidden]"


def test_a_code_is_masked_where_it_is_repeated():
    text = "Your login code is 482913.\n\nOnce more, that is 482913, for order 14829130."
    assert safe_read(Message(text=text)).text == (
        "Your login code is [code hidden].\n\nOnce more, that is [code hidden], for order 14829130."
    )
