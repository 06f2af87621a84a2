"""The names of media types, and the extensions that stand for them."""

_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."

ACCESS = "application/x-msaccess"
BINARY = "application/octet-stream"
CSV = "text/csv"
DOC = "application/msword"
DOCX = _OOXML + "wordprocessingml.document"
EMLX = "message/x-emlx"
EMPTY = "application/x-empty"
ENCRYPTED_ODF = "application/x-odf-encrypted"
ENCRYPTED_OFFICE = "application/x-ooxml-encrypted"
ENCRYPTED_OLE = "application/x-ole-encrypted"
EPUB = "application/epub+zip"
FLAT = "-flat-xml"  # After an OpenDocument type: the same content as one XML file.
HEIC = "image/heic"
HTML = "text/html"
MAIL = "message/rfc822"
MBOX = "application/mbox"
MHTML = "multipart/related"
MSG = "application/vnd.ms-outlook"
ODG = _ODF + "graphics"
ODP = _ODF + "presentation"
ODS = _ODF + "spreadsheet"
ODT = _ODF + "text"
OLE = "application/x-ole-storage"
PARQUET = "application/vnd.apache.parquet"
PDF = "application/pdf"
PPT = "application/vnd.ms-powerpoint"
PPT_95 = "application/x-ms-powerpoint-95"  # And the versions before it.
PPTX = _OOXML + "presentationml.presentation"
PUBLISHER = "application/x-mspublisher"
RTF = "application/rtf"
SQLITE = "application/vnd.sqlite3"
TEXT = "text/plain"
TNEF = "application/vnd.ms-tnef"
VSD = "application/vnd.visio"
VSDX = "application/vnd.ms-visio.drawing"
WORD_2 = "application/msword2"
WORD_FOR_MAC = "application/msword5"
WORDPERFECT = "application/vnd.wordperfect"
WRITE = "application/x-mswrite"  # Also Word for DOS.
XLS = "application/vnd.ms-excel"
XLS_XML = "application/vnd.ms-excel.sheet.xml"  # Of Excel 2003.
XLSB = "application/vnd.ms-excel.sheet.binary.macroenabled.12"
XLSX = _OOXML + "spreadsheetml.sheet"
XML = "application/xml"
XPS = "application/vnd.ms-xpsdocument"
ZIP = "application/zip"

# Grouped by what the files are made of, which is all that a damaged one may still show.
_TEXTS = {
    TEXT: "txt text",
    CSV: "csv",
    HTML: "html htm shtml",
    MAIL: "eml",
    EMLX: "emlx",
    MBOX: "mbox",
    MHTML: "mht mhtml",
    XML: "xml xsd xsl xslt rss atom kml gpx xlf xliff dita",
    XLS_XML: "",
    ODG + FLAT: "fodg",
    ODP + FLAT: "fodp",
    ODS + FLAT: "fods",
    ODT + FLAT: "fodt",
    "application/json": "json geojson",
    "application/jsonl": "jsonl ndjson",
    "application/x-ipynb+json": "ipynb",
    "application/xhtml+xml": "xhtml",
    "image/svg+xml": "svg",
    "text/calendar": "ics",
    "text/markdown": "md markdown mdown mkd",
    "text/tab-separated-values": "tsv tab",
    "text/vcard": "vcf",
    "text/vtt": "vtt",
    "text/x-asciidoc": "adoc asciidoc",
    "text/x-log": "log",
    "text/x-org": "org",
    "text/x-rst": "rst",
    "text/x-ssa": "ass ssa",
    "text/x-subrip": "srt",
    "text/x-tex": "tex bib",
    "text/css": "css scss less",
    "text/javascript": "js mjs cjs jsx",
    "text/x-batch": "bat cmd",
    "text/x-c": "c h",
    "text/x-config": "cfg conf config env ini properties",
    "text/x-cpp": "cc cpp cxx hpp",
    "text/x-csharp": "cs",
    "text/x-diff": "diff patch",
    "text/x-go": "go",
    "text/x-java": "java",
    "text/x-kotlin": "kt kts",
    "text/x-lua": "lua",
    "text/x-perl": "pl pm",
    "text/x-php": "php",
    "text/x-powershell": "ps1",
    "text/x-python": "py pyi",
    "text/x-r": "r",
    "text/x-ruby": "rb",
    "text/x-rust": "rs",
    "text/x-scala": "scala",
    "text/x-shell": "sh bash zsh",
    "text/x-sql": "sql",
    "text/x-swift": "swift",
    "text/x-template": "asp aspx cshtml erb j2 jinja jsp svelte vue",
    "text/x-toml": "toml",
    "text/x-typescript": "ts tsx",
    "text/x-visual-basic": "bas vb vbs",
    "text/x-yaml": "yaml yml",
}
_ZIPS = {
    DOCX: "docx",
    XLSX: "xlsx",
    XLSB: "xlsb",
    PPTX: "pptx",
    VSDX: "vsdx vsdm vstx",
    XPS: "xps oxps",
    ODT: "odt",
    ODS: "ods",
    ODP: "odp",
    ODG: "odg",
    EPUB: "epub",
    ZIP: "zip",
    "application/java-archive": "jar war apk",
    "application/vnd.apple.keynote": "key",
    "application/vnd.apple.numbers": "numbers",
    "application/vnd.apple.pages": "pages",
    "application/vnd.sun.xml.calc": "sxc",
    "application/vnd.sun.xml.draw": "sxd",
    "application/vnd.sun.xml.impress": "sxi",
    "application/vnd.sun.xml.writer": "sxw",
    _ODF + "formula": "odf",
}
_OLES = {
    DOC: "doc dot",
    XLS: "xls xlt xla xlw",
    PPT: "ppt pps pot",
    MSG: "msg oft",
    PUBLISHER: "pub",
    VSD: "vsd vst",
    WORDPERFECT: "wpd wp5 wp6",
    "application/vnd.ms-project": "mpp",
    "application/vnd.ms-works": "wps",
    "application/x-hwp": "hwp",
}
_OTHERS = {
    PDF: "pdf",
    RTF: "rtf",
    ACCESS: "mdb accdb",
    HEIC: "heic heif",
    PARQUET: "parquet",
    SQLITE: "sqlite sqlite3",
    TNEF: "tnef",
    WRITE: "wri",
    "application/gzip": "gz tgz",
    "application/onenote": "one",
    "application/vnd.ms-htmlhelp": "chm",
    "application/vnd.ms-outlook-pst": "pst ost",
    "application/vnd.rar": "rar",
    "application/x-7z-compressed": "7z",
    "application/x-bzip2": "bz2 tbz tbz2",
    "application/x-dbf": "dbf",
    "application/x-indesign": "indd",
    "application/x-mobipocket-ebook": "mobi azw azw3",
    "application/x-tar": "tar",
    "application/x-xz": "xz txz",
    "image/avif": "avif",
    "image/bmp": "bmp",
    "image/gif": "gif",
    "image/jp2": "jp2",
    "image/jpeg": "jpg jpeg jpe jfif",
    "image/png": "png",
    "image/tiff": "tif tiff",
    "image/vnd.djvu": "djvu djv",
    "image/webp": "webp",
}
# Macro, template and show variants, each with the type whose content it shares.
_VARIANTS = {
    ".docm": ("application/vnd.ms-word.document.macroenabled.12", DOCX),
    ".dotm": ("application/vnd.ms-word.template.macroenabled.12", DOCX),
    ".dotx": (_OOXML + "wordprocessingml.template", DOCX),
    ".xlam": ("application/vnd.ms-excel.addin.macroenabled.12", XLSX),
    ".xlsm": ("application/vnd.ms-excel.sheet.macroenabled.12", XLSX),
    ".xltm": ("application/vnd.ms-excel.template.macroenabled.12", XLSX),
    ".xltx": (_OOXML + "spreadsheetml.template", XLSX),
    ".potm": ("application/vnd.ms-powerpoint.template.macroenabled.12", PPTX),
    ".potx": (_OOXML + "presentationml.template", PPTX),
    ".ppsm": ("application/vnd.ms-powerpoint.slideshow.macroenabled.12", PPTX),
    ".ppsx": (_OOXML + "presentationml.slideshow", PPTX),
    ".pptm": ("application/vnd.ms-powerpoint.presentation.macroenabled.12", PPTX),
    ".otp": (ODP + "-template", ODP),
    ".ots": (ODS + "-template", ODS),
    ".ott": (ODT + "-template", ODT),
}

BY_EXTENSION: dict[str, str] = {
    f".{extension}": name
    for name, extensions in (_TEXTS | _ZIPS | _OLES | _OTHERS).items()
    for extension in extensions.split()
} | {extension: name for extension, (name, _) in _VARIANTS.items()}

VARIANT_OF = dict(_VARIANTS.values())
TEXT_BASED = frozenset(_TEXTS)
ZIP_BASED = frozenset(_ZIPS)
OLE_BASED = frozenset(_OLES)
