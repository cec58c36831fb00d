"""Read records back from a test project."""

import re


def extract_titles(text):
    return re.findall(r"\*\*\d{4}-\d\d-\d\d (.+?)\*\*", text)


def list_all_titles(repo):
    """Return the sorted titles of the records in every file of `repo`."""
    return sorted(extract_titles(b"".join(repo.take_snapshot().values()).decode()))


def merge_branches(repo, edit_ours, edit_theirs, conflict_style="merge"):
    """Run each edit function on its own branch, then merge. Conflicts are left unresolved."""
    repo.commit()
    repo.git("checkout", "-qb", "other")
    edit_theirs()
    repo.commit()
    repo.git("checkout", "-q", "main")
    edit_ours()
    repo.commit()
    repo.git("-c", f"merge.conflictStyle={conflict_style}", "merge", "other", check=False)
