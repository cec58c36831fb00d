import random

from support.secret_samples import GITHUB_TOKEN


def test_prompt_hook_module_with_secret_delivers_masked_passage(initialized_project):
    text, value = GITHUB_TOKEN.generate_sample(random.Random(1))
    initialized_project.write_module(
        "kiosk", f"# Kiosk uploads\n\nThe kiosk uploader signs in with {text} nightly.\n"
    )
    initialized_project.run("reindex")
    context = initialized_project.submit_prompt("how does the kiosk uploader sign in?")
    assert "[secret]" in context
    assert value not in context
