"""Reads what is filled into a PDF's form. A value comes from the field, not from its picture."""

import ctypes
from collections.abc import Callable

import pypdfium2
from pdfminer.utils import Rect
from pypdfium2 import raw

from ..reporting.grammar import tidy

_HIDDEN_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_EMPTY = "___"


def _string(get: Callable[..., int], *arguments: object) -> str:
    """Calls a PDFium function that fills a UTF-16 buffer, and returns the text."""
    size = get(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return tidy(buffer.raw.decode("utf-16-le", "replace"))


class Form:
    """A PDF's form.

    One is made even if the PDF declares none, since a merged PDF often keeps only the fields.
    """

    def __init__(self, document: pypdfium2.PdfDocument) -> None:
        # PDFium keeps a pointer to this.
        self._callbacks = raw.FPDF_FORMFILLINFO(version=2)
        self._handle = raw.FPDFDOC_InitFormFillEnvironment(document, self._callbacks)

    def close(self) -> None:
        raw.FPDFDOC_ExitFormFillEnvironment(self._handle)

    def _selected_labels(self, widget: object) -> str:
        """Returns the labels of the selected options, which may differ from their values."""
        return ", ".join(
            _string(raw.FPDFAnnot_GetOptionLabel, self._handle, widget, index)
            for index in range(raw.FPDFAnnot_GetOptionCount(self._handle, widget))
            if raw.FPDFAnnot_IsOptionSelected(self._handle, widget, index)
        )

    def _is_checked(self, widget: object, state: str, value: str, is_radio: bool) -> bool:
        """Returns whether a box is ticked. `state` is its appearance state (/AS), or "" if none."""
        if state:
            return state != "Off"
        # A box with no state of its own goes by the field's value, which radio buttons share.
        if is_radio or raw.FPDFAnnot_GetFormControlCount(self._handle, widget) > 1:
            return value == _string(raw.FPDFAnnot_GetFormFieldExportValue, self._handle, widget)
        return value not in ("", "Off")

    def _text(self, widget: object, state: str) -> str:
        """Returns a field as it is printed, such as `[x]` or `[Ada]`."""
        kind = raw.FPDFAnnot_GetFormFieldType(self._handle, widget)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, self._handle, widget)
        match kind:
            case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
                is_radio = kind == raw.FPDF_FORMFIELD_RADIOBUTTON
                value = _string(raw.FPDFAnnot_GetStringValue, widget, b"V") or value
                mark = "x" if self._is_checked(widget, state, value, is_radio) else " "
                return f"({mark})" if is_radio else f"[{mark}]"
            case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
                return f"[{self._selected_labels(widget) or value or _EMPTY}]"
            case raw.FPDF_FORMFIELD_TEXTFIELD:
                flags = raw.FPDFAnnot_GetFormFieldFlags(self._handle, widget)
                if value and flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
                    return "[password, filled]"
                return f"[{value or _EMPTY}]"
        return ""

    def fields(self, page: pypdfium2.PdfPage) -> list[tuple[str, Rect]]:
        """Returns the text and box of each visible field.

        Text that was typed onto a page which has no fields counts too.
        """
        annotations = [
            raw.FPDFPage_GetAnnot(page, i) for i in range(raw.FPDFPage_GetAnnotCount(page))
        ]
        # When it loads the page's fields, PDFium turns off each box that has no state.
        states = [
            _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS") for annotation in annotations
        ]
        raw.FORM_OnAfterLoadPage(page, self._handle)
        found = []
        for annotation, state in zip(annotations, states, strict=True):
            subtype, text = raw.FPDFAnnot_GetSubtype(annotation), ""
            if subtype == raw.FPDF_ANNOT_WIDGET:
                text = self._text(annotation, state)
            elif subtype == raw.FPDF_ANNOT_FREETEXT:
                text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            rect = raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, rect)
            is_seen = (
                not raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN_FLAGS and rect.left != rect.right
            )
            raw.FPDFPage_CloseAnnot(annotation)
            if text and is_seen:
                found.append((text, (rect.left, rect.bottom, rect.right, rect.top)))
        raw.FORM_OnBeforeClosePage(page, self._handle)
        return found
