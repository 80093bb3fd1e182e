"""Takes the text out of a PDF. It runs as a process with limits, since a file may be hostile.

The PDF comes on standard input, a `Question` as the argument, and an `Answer` goes out as JSON.
"""

import contextlib
import re
import resource
import sys

import msgspec

MOST_SECONDS = 25
_MOST_MEMORY = 2 << 30


class Question(msgspec.Struct):
    first: int
    # 0 for the end.
    last: int
    # It stops after the page that brings the text past this.
    most_bytes: int
    # Only the lines that match.
    pattern: str | None


class Answer(msgspec.Struct):
    problem: str = ""
    title: str = ""
    count: int = 0
    # Of each page that was read, by its number.
    pages: dict[int, str] = {}
    has_text: bool = False


def extract(data: bytes, question: Question) -> Answer:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        return Answer("it needs a password" if is_locked else "it is damaged")
    answer = Answer(title=document.get_metadata_value("Title"), count=len(document))
    room = question.most_bytes
    for number in range(question.first, min(question.last or answer.count, answer.count) + 1):
        with contextlib.closing(document[number - 1]) as page:
            # PDFium puts this mark where a hyphen has ended a line.
            text = re.sub("[\x02\ufffe]", "-\n", page.get_textpage().get_text_range())
        lines = [line for line in text.splitlines() if line.strip()]
        answer.has_text |= bool(lines)
        if question.pattern is not None:
            lines = [line for line in lines if re.search(question.pattern, line, re.I)]
        answer.pages[number] = "\n".join(lines)
        if (room := room - len(answer.pages[number].encode())) < 0:
            break
    return answer


def main() -> None:
    limits = {resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_FSIZE: 0, resource.RLIMIT_CORE: 0}
    # macOS has no limit on memory that can be set.
    limits |= {resource.RLIMIT_AS: _MOST_MEMORY} if sys.platform == "linux" else {}
    for limit, most in limits.items():
        resource.setrlimit(limit, (most, most))
    answer = extract(sys.stdin.buffer.read(), msgspec.json.decode(sys.argv[1], type=Question))
    sys.stdout.buffer.write(msgspec.json.encode(answer))


if __name__ == "__main__":
    main()
