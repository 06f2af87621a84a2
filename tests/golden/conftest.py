def pytest_addoption(parser):
    parser.addoption(
        "--rewrite",
        metavar="READERS",
        default="",
        help="record the golden outputs of these readers, such as docx,rtf, or of all",
    )
