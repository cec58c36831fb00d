"""Generates text that contains a random secret."""

import string
from typing import NamedTuple


class SecretTemplate(NamedTuple):
    prefix_parts: list[str]  # Joined at run time, so that no scanner reports this file.
    value_length: int
    suffix: str = ""

    def generate_sample(self, generator):
        """Return the text, and the secret value in it."""
        alphabet = string.ascii_letters + string.digits
        value = "".join(generator.choices(alphabet, k=self.value_length))
        return "".join(self.prefix_parts) + value + self.suffix, value


GITHUB_TOKEN = SecretTemplate(["gh", "p_"], 36)
SECRET_TEMPLATES = [
    GITHUB_TOKEN,
    SecretTemplate(["sk", "-ant-", "api03-"], 80),
    SecretTemplate(["Authorization: ", "Bearer "], 40),
    SecretTemplate(["postgres://ferry", ":"], 16, "@db.example/ferry"),
    SecretTemplate(["export FERRY_API", "_KEY="], 32),
    SecretTemplate(["pass", "="], 10),
    SecretTemplate(["-----BEGIN ", "PRIVATE", " KEY-----\n"], 64),
    SecretTemplate(["DB_PASS", 'WORD  =  "'], 14, '"'),
    SecretTemplate(["The pass", "word is 7"], 12, " for now."),
    SecretTemplate(["deploy --pass", "word 7"], 12),
]
NON_SECRET_TEXTS = [
    "Fixed in commit aa4835f776c66f2d051239c9ec17aeb77d257b76",
    "Archive sha256:e9087d0b20d80d3e12bc8530d883d7ad9c1eb3ebc5cb61824a2b460816503797",
    "Request id 00000000-0000-4000-8000-000000000007",
    "Use the task-queue-for-long-running-night-jobs and risk-based-boarding-order-v2",
    "Rotate FERRY_API_KEY each quarter; the value is in the vault",
    "Set password=<your password> or token=${FERRY_TOKEN}",
    "See credentials/loader.py:41,:77",
    "TIDE_MODEL_DIR=~/.ferry/models/tide3.2-small-q4",
    "The token budget is 4000 per prompt",
    "Connect with postgres://USER:PASSWORD@db.example/ferry",
    "All tests pass: aa4835f776c66f2d",
    "password: postgres, and token: CancellationToken",
    "The password is bcrypt-hashed, and api_key=os.environ['FERRY_KEY']",
    "ANTHROPIC_API_KEY=sk-ant-your-key-goes-here-0000000000",
]
