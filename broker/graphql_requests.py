"""Tells a GraphQL request that only reads from one that may write.

A server may read a request otherwise than we do, so whatever has two readings counts as a write.
"""

import hashlib
import json
import re
from typing import Any
from urllib.parse import SplitResult, parse_qsl

_MAX_BYTES = 1 << 20
_MAX_TOKENS = 20_000
_FIELDS = {"query", "operationName", "variables", "extensions"}
# By these parameters, a URL can give the server another operation than the one in the body.
_OPERATION_PARAMETER = re.compile(r"query|mutation|doc|hash|persist|extensions|^id$|op\w*id", re.I)
_ENDPOINT_PATH = re.compile(r".*/(?:graphql|gql)(?:\.json|\.php|/v\d+|/query)?/?", re.I)
# Parsers disagree on whether these characters end a comment.
_AMBIGUOUS_LINE_END = re.compile("\r(?!\n)|[\x85\u2028\u2029]")


def is_usual_endpoint(url: SplitResult) -> bool:
    """Returns whether the URL is named as a GraphQL endpoint usually is."""
    is_own_host = url.path == "/" and (url.hostname or "").startswith(("graphql.", "gql."))
    return is_own_host or bool(_ENDPOINT_PATH.fullmatch(url.path))


def _parameters_of(url: SplitResult) -> list[tuple[str, str]]:
    """Returns the URL's parameters, as read both with and without a semicolon as a separator."""
    return [*parse_qsl(url.query), *parse_qsl(url.query.replace(";", "&"))]


def has_mutation_in_url(url: SplitResult) -> bool:
    """Returns whether the URL's `query` parameter may be a mutation, which some servers run."""
    documents = (value for name, value in _parameters_of(url) if name == "query")
    return any(
        "mutation" in document and "{" in document and not _has_only_queries(document)
        for document in documents
    )


def only_reads(url: SplitResult, content_type: str, body: bytes) -> bool:
    """Returns whether a POST is certainly a GraphQL query, or a batch of nothing but queries."""
    if len(body) > _MAX_BYTES or any(
        _OPERATION_PARAMETER.search(name) for name, _ in _parameters_of(url)
    ):
        return False
    try:
        operations = _operations_in(content_type, body.decode())
    except (ValueError, RecursionError):
        return False
    return bool(operations) and all(map(_is_query, operations))


def _operations_in(content_type: str, body: str) -> list[Any]:
    """Returns the operations in a body, or none if it is not of a type that GraphQL is sent in."""
    form = r"\s*([\w/+-]+)\s*(?:;\s*charset=\"?utf-?8\"?\s*)?"
    found = re.fullmatch(form, content_type.lower())
    match found and found[1]:
        case "application/json" | "application/graphql+json" | "text/plain":
            parsed = json.loads(body, object_pairs_hook=_without_repeats)
            return parsed if isinstance(parsed, list) else [parsed]
        case "application/graphql":
            return [{"query": body}]
        # Some servers also split a form at a semicolon.
        case "application/x-www-form-urlencoded" if ";" not in body:
            return [_without_repeats(parse_qsl(body, keep_blank_values=True, errors="strict"))]
    return []


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Returns the pairs as a dict, or raises ValueError if a name comes twice."""
    if len(fields := dict(pairs)) != len(pairs):
        raise ValueError
    return fields


def _is_query(operation: object) -> bool:
    """Returns whether an operation has only GraphQL's own fields, and its text only reads."""
    if not (isinstance(operation, dict) and operation.keys() <= _FIELDS):
        return False
    document, extensions = operation.get("query"), operation.get("extensions") or {}
    if not (isinstance(document, str) and isinstance(extensions, dict)):
        return False
    # A server may run the persisted query that a hash names, so the hash must be this text's.
    digest = hashlib.sha256(document.encode(errors="replace")).hexdigest()
    own_hash = {"version": 1, "sha256Hash": digest}
    return extensions.get("persistedQuery", own_hash) == own_hash and _has_only_queries(document)


def _has_only_queries(document: str) -> bool:
    """Returns whether a document parses, and defines nothing but queries and fragments."""
    if _AMBIGUOUS_LINE_END.search(document):
        return False
    # The parser is large, and most keepers never need it.
    from graphql import GraphQLError, language

    try:
        parsed = language.parse(document, no_location=True, max_tokens=_MAX_TOKENS)
    except (GraphQLError, RecursionError):
        return False
    return all(
        definition.operation is language.OperationType.QUERY
        if isinstance(definition, language.OperationDefinitionNode)
        else isinstance(definition, language.FragmentDefinitionNode)
        for definition in parsed.definitions
    )
