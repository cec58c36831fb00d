"""Masks the values that may change without breaking a program that reads our JSON."""

import re

# Free text, and numbers that depend on generated text, ranking or timing: only the type counts.
MASKED_KEYS = {
    *("message", "error", "detail", "remedy", "problem", "problems", "notes", "warnings", "why"),
    *("silence", "remarks", "diff", "description", "score", "median", "p95", "sha256", "terms"),
    *("bytes", "tokens", "loaded_bytes", "at_start_bytes", "at_start_tokens", "pinned_bytes"),
    *("plan", "chars_per_conversation", "chars_if_all_loaded", "startup_bytes"),
}


def mask_value(value, base, extra_keys=(), is_masked=False):
    """Keys of nested objects are always kept. `base` is the temporary directory."""
    if isinstance(value, dict):
        return {
            mask_value(key, base): mask_value(
                item, base, extra_keys, key in MASKED_KEYS or key in extra_keys
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        items = [mask_value(item, base, extra_keys, is_masked) for item in value]
        if is_masked and not any(isinstance(item, dict | list) for item in items):
            return sorted(set(items), key=str)
        return items
    if is_masked and value is not None:
        return f"<{type(value).__name__}>"
    if isinstance(value, str):
        value = value.replace(str(base), "<base>")
        value = re.sub(r"/projects/[^/]+/memory", "/projects/<project>/memory", value)
        value = re.sub(r"\d{4}-\d\d-\d\d(T[\d:]+Z)?", "<date>", value)
        return re.sub(r"\b[0-9a-f]{8,}\b", "<hash>", value)
    return value


def remove_schema_prose(schema):
    """Drop the `description` and `title` annotations, but not properties with those names."""
    if isinstance(schema, list):
        return [remove_schema_prose(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: remove_schema_prose(item)
        for key, item in schema.items()
        if not (key in ("description", "title") and isinstance(item, str))
    }


def inline_definitions(schema, definitions):
    """Resolve each `$ref`, because the names under `$defs` are internal class names."""
    if isinstance(schema, list):
        return [inline_definitions(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    return {
        key: inline_definitions(item, definitions)
        for key, item in schema.items()
        if key not in ("$ref", "$defs")
    }


def normalize_schema(schema):
    return remove_schema_prose(inline_definitions(schema, schema.get("$defs", {})))
