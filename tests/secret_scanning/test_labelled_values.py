import random
import string
import uuid

import pytest

from claude_memory.secret_scanning.scanner import find_secrets, mask_secrets

TEMPLATES = [
    "DB_PASSWORD=VALUE",
    'DB_PASSWORD      = "VALUE"',
    '{"password": "VALUE", "port": 5432}',
    "**Password:** `VALUE`",
    "postgres://app:VALUE@db.internal/fares",
    "| Admin password | `VALUE` |",
    "| User | Password |\n|---|---|\n| admin | VALUE |",
    "mysql -u root -p'VALUE' fares",
    "deploy --password VALUE --force",
    "curl -u 'admin:VALUE' https://db.internal",
    "sshpass -p 'VALUE' ssh db",
    "redis-cli -h cache -a VALUE ping",
    "The password is `VALUE`.",
]
WORDS = ["copper", "walrus", "lantern", "meadow", "quartz", "violin", "tundra", "pickle", "orbit"]
ALPHANUMERIC = string.ascii_letters + string.digits


def generate_value(generator):
    selector = generator.random()
    if selector < 0.1:
        return "-".join(generator.sample(WORDS, generator.randint(4, 6)))
    if selector < 0.2:
        return str(uuid.UUID(int=generator.getrandbits(128), version=4))
    alphabet = generator.choice([ALPHANUMERIC, ALPHANUMERIC + string.punctuation])
    return "".join(generator.choices(alphabet, k=generator.randint(10, 32)))


def measure_recall(seed, sample_count=2000):
    """Return the fraction of generated values that are masked in full."""
    generator, masked_count = random.Random(seed), 0
    for _ in range(sample_count):
        template, value = generator.choice(TEMPLATES), generate_value(generator)
        if "|" in template:
            value = value.replace("|", "\\|")
        masked = mask_secrets(template.replace("VALUE", value))
        # The library's curl rule masks the user name and the quotes too.
        expected = (template, template.replace("'admin:VALUE'", "VALUE"))
        masked_count += masked in [text.replace("VALUE", "[secret]") for text in expected]
    return masked_count / sample_count


def test_mask_secrets_generated_values_masks_98_percent():
    assert measure_recall(seed=1) >= 0.98


@pytest.mark.parametrize(
    "value",
    ["tok_1a2b3c4d...", "tok_1a2b3c4d…", "${DB_PASSWORD}", "<db-password>", "getPassword(user)"],
)
def test_find_secrets_placeholder_or_code_finds_nothing(value):
    for template in TEMPLATES:
        assert not find_secrets(template.replace("VALUE", value)), template


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "template",
    [
        "passphrase: VALUE",
        "- **Wi-Fi password:** VALUE\n- Channel: 6",
        "Passphrase for the backup disk: VALUE (since May)",
        "GPG_PASSPHRASE=VALUE  # staging",
        "Set `passphrase = VALUE` first.",
        "The passphrase is VALUE. Type it once.",
        "| Disk passphrase | VALUE |",
        "Host | Passphrase\n--- | ---\ndb | VALUE\n",
    ],
)
def test_mask_secrets_unquoted_passphrase_masks_every_word(template, newline):
    template = template.replace("\n", newline)
    generator = random.Random(3)
    values = [" ".join(generator.choices(WORDS, k=count)) for count in (4, 5, 6, 12, 24)]
    for value in ["correct horse battery staple", "Copper Walrus7 Lantern Meadow", *values]:
        masked = mask_secrets(template.replace("VALUE", value))
        assert masked == template.replace("VALUE", "[secret]")


@pytest.mark.parametrize(
    "description",
    [
        "ask the harbour master",
        "stored in the team vault",
        "minimum twelve characters long",
        "hashed using bcrypt before storage",
        "prompted once per session",
        "printed beneath each router",
        "never written anywhere else",
        "usually six lowercase words",
        "whatever Alice chose yesterday",
        "liegt beim Empfang und wechselt",
    ],
)
def test_find_secrets_description_of_password_finds_nothing(description):
    for template in ("Passphrase: VALUE", "The password is VALUE.", "| Password | VALUE |"):
        assert not find_secrets(template.replace("VALUE", description)), template


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "template",
    [
        "User | Password\n--- | ---\nadmin | VALUE",
        "Password | User\n:-:|:--\n`VALUE` | admin\n",
        "Setting | Value |\n---|---|\nAPI key | VALUE |\nRegion | eu-west-1 |",
        "> User | Password\n> --- | ---\n> admin | VALUE",
        "Run `a | b`.\nUser | Password\n-|-\n| admin | VALUE |\nguest | none",
        "| User | Note | Password |\n|---|---|---|\n| admin || VALUE |",
    ],
)
def test_mask_secrets_table_with_optional_pipes_masks_only_the_value(template, newline):
    template = template.replace("\n", newline)
    masked = mask_secrets(template.replace("VALUE", "x7Kq92mZpL4v"))
    assert masked == template.replace("VALUE", "[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "print-token | base64url2hex",
        "Name | Token\n--- | ---\n\ncat list | x7Kq92mZpL4v",
        "User | Password\n--- | ---\nadmin | `${ADMIN_PASSWORD}`",
    ],
)
def test_find_secrets_pipeline_or_table_placeholder_finds_nothing(text):
    assert not find_secrets(text)


@pytest.mark.parametrize("value", ["x7Kä92mZpL4v", "x7Ka\u030892mZpL4v", "Zq8§w£3kPß1x"])
def test_mask_secrets_value_with_accents_is_masked(value):
    assert mask_secrets(f"password: {value}") == "password: [secret]"


@pytest.mark.parametrize("value", ["Geschäftsschlüssel", "clé_privée_2", "32文字以上の文字列です"])
def test_find_secrets_non_english_words_finds_nothing(value):
    assert not find_secrets(f"password: {value}")
