"""Checks that Office files written by python-docx, openpyxl and python-pptx parse, read and preview.

With --libreoffice, each is also saved again by LibreOffice and checked the same way.
"""

import argparse
import datetime
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import client
import docx
import docx.opc.constants
import docx.oxml
import docx.oxml.ns
import openpyxl
import pptx

BODY = "Body <b>text</b> & 正文"
BODY_AS_HTML = "Body &lt;b&gt;text&lt;/b&gt; &amp; 正文"
URL = "https://example.org/guide"


def write_document(path: Path) -> None:
    document = docx.Document()
    document.add_heading("Plan", 1)
    paragraph = document.add_paragraph(BODY)
    link = paragraph.part.relate_to(URL, docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    prefixes = docx.oxml.ns.nsdecls("w", "r", "m")
    for markup in [
        f'<w:hyperlink {prefixes} r:id="{link}"><w:r><w:t>guide</w:t></w:r></w:hyperlink>',
        f"<m:oMath {prefixes}><m:r><m:t>x=1</m:t></m:r></m:oMath>",
    ]:
        paragraph._p.append(docx.oxml.parse_xml(markup))
    document.add_heading("预算", 2)
    document.add_paragraph("First point", style="List Bullet")
    document.add_table(rows=2, cols=2).cell(1, 1).text = BODY
    document.save(str(path))


def write_workbook(path: Path) -> None:
    workbook = openpyxl.Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "预算"
    for row in [[BODY, 2], [datetime.date(2024, 2, 1), 3], ["Total", "=SUM(B1:B2)"]]:
        sheet.append(row)
    workbook.create_sheet("Far")["XFD1048576"] = 1
    workbook.save(path)


def write_slides(path: Path) -> None:
    deck = pptx.Presentation()
    for title in ["Opening", "结论"]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = BODY
    deck.save(str(path))


@dataclass
class Sample:
    name: str
    write: Callable[[Path], None]
    nodes: set[tuple[str, str]]
    html: list[str]


SAMPLES = [
    Sample(
        "plan.docx",
        write_document,
        {("chapter", "Plan"), ("section", "预算"), ("link", URL), ("formula", "omml 1"), ("cell", "B2")},
        ["<h1>Plan</h1>", f'<a href="{URL}"', "<li>First point</li>", f"<td>{BODY_AS_HTML}</td>"],
    ),
    Sample(
        "budget.xlsx",
        write_workbook,
        {("sheet", "预算"), ("range", "A1:B3"), ("formula", "B3"), ("cell", "XFD1048576")},
        ["<h2>预算</h2>", "<td>2024-02-01</td>", f"<td>{BODY_AS_HTML}</td>"],
    ),
    Sample(
        "talk.pptx",
        write_slides,
        {("slide", "Opening"), ("slide", "结论")},
        ['<section class="slide"><h2>结论</h2>', BODY_AS_HTML],
    ),
]


def problems(server: client.Client, path: str, sample: Sample) -> list[str]:
    outline = server.graph("outline", path=path)
    html = server.graph("preview", path=path)["html"]
    nodes = {(node["kind"], node["name"]) for node in outline["nodes"]}
    found = [f"no node {node}" for node in sample.nodes - nodes]
    found += [f"the preview lacks {piece}" for piece in sample.html if piece not in html]
    found += [diagnostic["message"] for diagnostic in outline["diagnostics"]]
    if any(secret in json.dumps(outline) for secret in ["Body", "SUM("]):
        found.append("the outline holds content")
    for node in outline["nodes"]:
        excerpt = server.tool("read", path=path, byteStart=node["byteStart"], byteEnd=node["byteEnd"])
        if excerpt["hash"] != node["fingerprint"]:
            found.append(f"reading {node['name']} does not give its fingerprint")
    return found


def save_with_libreoffice(file: Path, directory: Path, profile: Path) -> None:
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless"]
    command += ["--convert-to", file.suffix[1:], "--outdir", str(directory), str(file)]
    subprocess.run(command, check=True, capture_output=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libreoffice", action="store_true", help="needs soffice on PATH")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, "workspace")
        workspace.mkdir()
        files = {sample.name: sample for sample in SAMPLES}
        for sample in SAMPLES:
            sample.write(workspace / sample.name)
            if arguments.libreoffice:
                save_with_libreoffice(workspace / sample.name, workspace / "libreoffice", Path(scratch, "profile"))
                files[f"libreoffice/{sample.name}"] = sample
        with client.serve(workspace) as server:
            results = {path: problems(server, path, sample) for path, sample in files.items()}
    for path, found in results.items():
        print(f"{path}: {'; '.join(found) or 'ok'}")
    return 1 if any(results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
