"""The syntax, built-ins and attributes that a Python script may use under --verify.

An attribute is judged by its name alone, so each must be harmless on everything that a script can
reach.
"""

import ast


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SYNTAX = (
    *(ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.arguments, ast.arg),
    *(ast.Import, ast.ImportFrom, ast.alias, ast.Assign, ast.AugAssign, ast.AnnAssign),
    *(ast.If, ast.For, ast.AsyncFor, ast.While, ast.Break, ast.Continue, ast.Pass, ast.Return),
    *(ast.With, ast.AsyncWith, ast.withitem, ast.Try, ast.ExceptHandler, ast.Raise, ast.Assert),
    *(ast.Expr, ast.Await, ast.Call, ast.keyword, ast.Starred, ast.IfExp, ast.NamedExpr),
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.expr_context, ast.Nonlocal),
    *(ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.List, ast.Tuple, ast.Dict, ast.Set),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.comprehension),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.boolop, ast.operator, ast.unaryop, ast.cmpop),
)

PLAYWRIGHT_MODULES = _words("playwright.sync_api playwright.async_api")

BUILTINS = _words("""
    abs all any bool chr dict divmod enumerate filter float int isinstance len list map max min
    next ord print range repr reversed round set sorted str sum tuple zip
    AssertionError AttributeError Exception IndexError KeyError RuntimeError TypeError ValueError
""")

# These names are refused even where the script has a variable of that name.
REFUSED_NAMES = _words("""
    breakpoint compile delattr eval exec getattr globals locals open setattr vars
""")

EVENTS = _words("dialog download popup")
LISTENERS = _words("on once")
EVALUATORS = _words("evaluate evaluate_all")

_FINDING = _words("""
    locator frame_locator content_frame owner page get_by_alt_text get_by_label get_by_placeholder
    get_by_role get_by_test_id get_by_text get_by_title all and_ or_ filter first last nth count
    query_selector query_selector_all
""")
_READING = _words("""
    all_inner_texts all_text_contents aria_snapshot bounding_box content get_attribute inner_html
    inner_text input_value text_content title url viewport_size is_checked is_closed is_disabled
    is_editable is_enabled is_hidden is_visible
""")
_ACTING = _words("""
    blur check clear click dblclick drag_and_drop drag_to fill focus hover press press_sequentially
    scroll_into_view_if_needed select_option select_text set_checked tap type uncheck
    keyboard mouse down up move wheel insert_text
    goto go_back go_forward reload bring_to_front close
""")
_WAITING = _words("""
    wait_for wait_for_load_state wait_for_selector wait_for_timeout wait_for_url
    set_default_timeout set_default_navigation_timeout
    expect_download expect_navigation expect_popup value
    ok status status_text suggested_filename accept dismiss message default_value
""")
# This leaves out to_have_js_property, which can read any property of the document.
_ASSERTIONS = _words("""
    to_be_attached to_be_checked to_be_disabled to_be_editable to_be_empty to_be_enabled
    to_be_focused to_be_hidden to_be_in_viewport to_be_visible to_contain_class to_contain_text
    to_have_accessible_description to_have_accessible_error_message to_have_accessible_name
    to_have_attribute to_have_class to_have_count to_have_css to_have_id to_have_role to_have_text
    to_have_title to_have_url to_have_value to_have_values to_match_aria_snapshot
""")
# This leaves out format and format_map, whose templates read attributes.
_DATA = _words("""
    capitalize casefold endswith find index isalnum isalpha isdecimal isdigit islower isnumeric
    isspace isupper join ljust lower lstrip partition removeprefix removesuffix replace rfind rjust
    rpartition rsplit rstrip split splitlines startswith strip upper zfill
    append copy extend insert pop remove reverse sort get items keys setdefault update values
    add difference discard intersection union
""")
_PATTERNS = _words("""
    compile escape findall finditer fullmatch match search sub subn group groupdict groups start
    end span A ASCII DOTALL I IGNORECASE M MULTILINE S VERBOSE X
""")

ATTRIBUTES = (
    (_FINDING | _READING | _ACTING | _WAITING | LISTENERS | EVALUATORS)
    | (_ASSERTIONS | {f"not_{name}" for name in _ASSERTIONS})
    | (_DATA | _PATTERNS)
)
