"""A minimal Excel workbook: one sheet of text, numbers and booleans."""

from xml.sax.saxutils import escape
from zipfile import ZipFile

SCHEMA_BASE_URL = "http://schemas.openxmlformats.org"
MAIN_NAMESPACE = f'xmlns="{SCHEMA_BASE_URL}/spreadsheetml/2006/main"'
RELATIONSHIPS = f"{SCHEMA_BASE_URL}/officeDocument/2006/relationships"


def _format_cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
    return f'<c t="{"b" if isinstance(value, bool) else "n"}"><v>{value + 0}</v></c>'


def _format_relationship(relationship_type, target):
    relationship_xml = (
        f'<Relationship Id="r1" Type="{RELATIONSHIPS}/{relationship_type}" Target="{target}"/>'
    )
    namespace = f"{SCHEMA_BASE_URL}/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{relationship_xml}</Relationships>'


def write_xlsx(path, rows):
    rows_xml = "".join(f"<row>{''.join(map(_format_cell, row))}</row>" for row in rows)
    sheets_xml = '<sheets><sheet name="Sheet1" sheetId="1" r:id="r1"/></sheets>'
    with ZipFile(path, "w") as workbook:
        workbook.writestr("_rels/.rels", _format_relationship("officeDocument", "xl/workbook.xml"))
        workbook.writestr(
            "xl/_rels/workbook.xml.rels", _format_relationship("worksheet", "worksheets/sheet1.xml")
        )
        workbook_xml = (
            f'<workbook {MAIN_NAMESPACE} xmlns:r="{RELATIONSHIPS}">{sheets_xml}</workbook>'
        )
        workbook.writestr("xl/workbook.xml", workbook_xml)
        workbook.writestr(
            "xl/worksheets/sheet1.xml",
            f"<worksheet {MAIN_NAMESPACE}><sheetData>{rows_xml}</sheetData></worksheet>",
        )
