"""Writes small PDFs that Chromium would not print, such as forms and turned pages."""


def text(x, y, words):
    return f"BT /F 10 Tf {x} {y} Td ({words}) Tj ET\n"


def stream(content):
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"


def pdf_of(content, page="", annotations=(), glyphs=None):
    """One page. `glyphs` says what text each letter of the font stands for."""
    pairs = [f"<{ord(k):02x}> <{v.encode('utf-16-be').hex()}>" for k, v in (glyphs or {}).items()]
    fields = " ".join(f"{7 + index} 0 R" for index in range(len(annotations)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{fields}] >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 500 500] {page} /Contents 5 0 R /Annots [{fields}] /Resources << /Font << /F 4 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /ToUnicode 6 0 R >>",
        stream(content),
        stream(f"begincmap {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar endcmap"),
        *(f"<< /Type /Annot /Subtype /Widget {one} >>" for one in annotations),
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()
