"""Properties of masking, on seeded input."""

import html
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from browserd.broker.page.reporting.masking import mask_json, mask_message
from browserd.broker.page.reporting.secrets import Secrets

SIGNS = "!\"#$%&'()+,-/:;<=>?@[\\]^_`{|}~é日"
SPELLINGS = [str, quote, quote_plus, html.escape, repr, json.dumps]


def secrets_of(*texts):
    secrets = Secrets()
    for text in texts:
        secrets.add(text)
    return secrets


def word(chance, length):
    return "".join(chance.choices(string.ascii_letters + string.digits, k=length))


@pytest.mark.parametrize("seed", range(40))
def test_a_secret_goes_in_every_spelling_and_its_near_misses_stay(seed):
    chance = random.Random(seed)
    head, tail = f"{word(chance, 7)}7x", f"k2{word(chance, 6)}"
    secret = head + "".join(chance.choices(SIGNS, k=3)) + tail
    secrets = secrets_of(secret)
    shown = [spell(secret) for spell in SPELLINGS] + [json.dumps(json.dumps(secret))]
    shown += [f"{secret[:-2]}…", f"...{secret[2:]}", f"{head}••••{tail}", f"…{secret[1:-1]}…"]
    near = [secret[:-1], secret[1:], f"{head}-001", f"{head}-0…", tail, secret.swapcase()]
    for mask in (secrets.mask, secrets.mask_traffic):
        for text in shown:
            masked = mask(f"a {text} b")
            assert head[2:] not in masked and tail[:-2] not in masked and mask(masked) == masked
        assert [mask(f"a {text} b") for text in near] == [f"a {text} b" for text in near]
    value = {"near": near, "whole": [secret, json.dumps([secret])], "count": 12}
    masked = json.loads(mask_json(json.dumps(value), secrets.mask))
    assert masked == value | {"whole": ["***", '["***"]']}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://ada:p@ss@host:80/a@b", "http://ada:***@host:80/a@b"),
        ("at https://ada:long-passw… and", "at https://ada:***… and"),
        ("/cb#access_token=a.b&state=1", "/cb#access_token=***&state=1"),
        ("see /a?x=1&amp;API_KEY=abc, then", "see /a?x=1&amp;API_KEY=***, then"),
        ("/in?next=%2F%3Fapi_key%3Dabc%26n%3D1", "/in?next=%2F%3Fapi_key%3D***%26n%3D1"),
        ("/a?user%5Bpassword%5D=abc", "/a?user%5Bpassword%5D=***"),
        ("http://host:8080/a?to=b@c http://[::1]:80 http://host:80…", None),
        ("/reset?token=abc&page_token=4&token_type=x&passwordless=1&valid_token=1", None),
        ("Set password=hunter2 and api_key=abc in the file", None),
    ],
)
def test_credentials_in_urls(text, masked):
    assert Secrets().mask(text) == (masked or text)
    assert Secrets().mask(text, reveal=True) == text


def test_a_field_that_is_added_to_a_reply_is_masked():
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="new.proto", package="browserd.v1")
    fields = file.message_type.add(name="NewResponse").field
    fields.add(name="note", number=1, type=kinds.TYPE_STRING)
    fields.add(name="lines", number=2, type=kinds.TYPE_STRING, label=kinds.LABEL_REPEATED)
    fields.add(name="inner", number=3, type=kinds.TYPE_MESSAGE, type_name="NewResponse")
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("browserd.v1.NewResponse"))
    reply = kind(note="a s3cret!", inner={"lines": ["kept", "s3cret!"]})
    mask_message(reply, secrets_of("s3cret!").mask)
    assert reply == kind(note="a ***", inner={"lines": ["kept", "***"]})
