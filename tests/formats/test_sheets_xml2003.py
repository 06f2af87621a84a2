from kontextual import Span
from tests.formats.fixtures.sheets.build import grids, read

WORKBOOK = """<?xml version="1.0" encoding="windows-1252"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles>
 <Style ss:ID="day"><NumberFormat ss:Format="Medium Date"/></Style>
 <Style ss:ID="k"><NumberFormat ss:Format="0.0,"/></Style>
 <Style ss:ID="void" ss:Parent="k"><Font ss:StrikeThrough="1"/></Style>
</Styles>
<Worksheet ss:Name="Stock"><Table>
 <Column ss:Index="2" ss:StyleID="k"/><Column ss:Hidden="1"/>
 <Row><Cell><Data ss:Type="String">Day</Data></Cell><Cell><Data ss:Type="String">Tons</Data></Cell>
  <Cell ss:HRef="https://example.org/"><Data ss:Type="String">Äpfel & Co</Data></Cell></Row>
 <Row><Cell ss:StyleID="day" ss:MergeDown="1">
  <Data ss:Type="DateTime">2025-01-31T00:00:00.000</Data></Cell>
  <Cell><Data ss:Type="Number">1250</Data>
   <Comment ss:Author="Ann"><Data>Low?</Data></Comment></Cell>
  <Cell><ss:Data ss:Type="String" xmlns="http://www.w3.org/TR/REC-html40">m<Sup>2</Sup></ss:Data>
  </Cell>
 </Row>
 <Row ss:Hidden="1"><Cell ss:Index="2" ss:StyleID="void"><Data ss:Type="Number">900</Data></Cell>
 </Row>
</Table>
<WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible>
</WorksheetOptions></Worksheet></Workbook>""".encode("cp1252")


def test_excel_2003_xml_is_read_as_any_workbook():
    result = read(WORKBOOK, "xml2003")
    assert grids(result) == [
        (["Day", "Tons", "Äpfel & Co"], [["2025-01-31", "1250", "m²"], ["", "~~900~~", ""]])
    ]
    assert result.texts("table") == ["Day\tTons\tÄpfel & Co\n31-Jan-25\t1.3\tm²\n\t~~0.9~~"]
    (table,) = result.document.tables
    assert (table.hidden_rows, table.hidden_columns) == ((1,), (2,))
    assert table.spans == (Span(1, 0, rows=2),)
    assert (result.texts("comment"), result.warnings) == (["Ann: Low?"], [])
    assert [link.target for link in result.document.links] == ["https://example.org/"]
    assert result.document.fields["sheets"] == [{"name": "Stock", "hidden": True}]


def test_a_file_cut_short_gives_its_first_rows():
    result = read(WORKBOOK[: WORKBOOK.index(b"<Row ss:Hidden")], "xml2003")
    assert ("1.3" in result.document.text, result.warnings) == (True, ["extraction.corrupt"])
