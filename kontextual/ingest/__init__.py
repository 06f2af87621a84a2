"""From a source's listing to published assets: scans, dispatch, publishing and watching."""
