"""A small workspace with one file of each kind, and questions of each kind."""

import docx
import openpyxl
import pptx

CODE = {
    "src/main.ts": 'import { parse } from "./parser";\nimport { z } from "zod";\nimport "./gone";\n\nparse("");\n',
    "src/parser.ts": 'import { scan } from "./scanner";\n'
    + "// A line of comment.\n" * 98
    + "export function parse(text: string) {\n  return scan(text);\n}\n",
    "src/scanner.ts": 'import { parse } from "./parser";\n\nexport const scan = (text: string) => parse(text);\n',
}

QUESTIONS = [
    {
        "id": "colour",
        "question": "Which colour?",
        "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue"}],
    },
    {"id": "parts", "question": "What else?", "options": [{"label": "Tests"}, {"label": "Docs"}], "multiSelect": True},
    {"id": "when", "header": "Deadline", "question": "By when?"},
]


def documents(text):
    def word(path):
        document = docx.Document()
        document.add_heading("Quarterly plan", 1)
        document.add_paragraph(text)
        document.save(path)

    def workbook(path):
        book = openpyxl.Workbook()
        book.active.append(["Item", "Price"])
        book.active.append([text, 42])
        book.save(path)

    def slides(path):
        deck = pptx.Presentation()
        for title in ("Opening", "Closing"):
            slide = deck.slides.add_slide(deck.slide_layouts[1])
            slide.shapes.title.text, slide.placeholders[1].text = title, text
        deck.save(path)

    return {
        "notes.md": f"# Notes\n\n{text}\n\n$$\\sum_{{k=1}}^n \\vec{{k}} = \\sqrt{{\\frac{{n}}{{2}}}}$$\n\n"
        "```python\ndef total(n):\n    return n\n```\n",
        "page.html": f"<h1>Welcome</h1><p>{text}</p>",
        "prices.csv": f"Item,Price\n{text},42\n",
        "tool.py": f"# {text}\ndef run():\n    return 1\n",
        "plan.docx": word,
        "prices.xlsx": workbook,
        "talk.pptx": slides,
    }
