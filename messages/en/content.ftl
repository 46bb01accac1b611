content-nothing = nothing
content-text = text
content-at-top = at the top level: { $message }
content-at = at { $place }: { $message }
content-escaped =
    { $count } { $count ->
        [1] cell
       *[other] cells
    } that a spreadsheet would run as a formula got a leading apostrophe in the download. Code reads the file as it was written
content-formulas =
    the workbook holds { $formulas } { $formulas ->
        [1] formula
       *[other] formulas
    }
content-violations = { LIST($violations, separator: "; ") }
content-zip-directory = its zip directory is missing or over { $max } MiB
content-too-large-to-list = it is too large to list
content-holds = it holds { $format }
content-unchecked-type = .{ $extension } is not a type that is checked
content-no-extension = it has no extension
content-is-script = it is a script
content-may-hold-macros = it is a workbook that may hold macros
content-is-html = it is an HTML document
content-misnamed = it is named .{ $extension } but holds { $format }
content-binary = binary data
content-windows = a Windows program
content-elf = an ELF program
content-parquet = a Parquet table
content-ole = an old or encrypted Office document
content-tar = a tar archive
content-gzip = a gzip archive
content-zip = a zip archive
content-pdf = a PDF document
content-webp = a WebP image
content-jpeg = a JPEG image
content-png = a PNG image
content-svg = an SVG image
content-html = an HTML document
content-script = a script
content-json-too-deep = it nests more than { $max } deep
content-long-string = a string is over { $max } MiB
content-bad-json = it cannot be read as JSON ({ $error })
content-no-json-value = it holds no JSON value
content-not-json = it is not JSON in UTF-8
content-is-notebook = it is a notebook
content-bad-schema = the schema is not usable: { $error }
content-schema-size = the schema is over { $max } KiB
content-and-more = and more
content-file-not-json = the file is not valid JSON: { $error }
content-too-large-for-schema = the file is over { $max } MiB, too large to check against a schema; write bulk data to another file
content-file-unreadable = the file cannot be read: { $error }
content-pdf-files = it is a PDF that holds embedded files
content-pdf-launch = it is a PDF that holds a launch action
content-pdf-javascript = it is a PDF that holds JavaScript
content-pdf-expands = its objects expand to more than { $max } MiB
content-picture-too-large = it is too large to decode
content-picture-size = it is too large to decode ({ $width } by { $height } pixels)
content-picture-cut = the picture is cut short
content-damaged = it is damaged ({ $cause })
content-not-svg = it is named .svg but holds other XML
content-svg-too-deep = it nests elements more than { $max } deep
content-svg-cleaned = removed from the image: { $removed }
content-svg-size = it is an SVG image of more than { $max } MiB
content-not-text = it is named as text but holds binary data
content-dde = it is a workbook with a DDE formula
content-objects = it is a workbook with embedded objects
content-links = it is a workbook with external links
content-macros = it is a workbook that holds macros
content-sheet-limit = it has more than { $max } sheets
content-sheets-repeated = it has repeated sheets, or more than { $max }
content-main-part = its main part is not the workbook
content-sheet-missing = a sheet is missing
content-not-xlsx = it is named .xlsx but holds a zip archive that is no workbook
content-part-cut = a part is cut short
content-part-doctype = a part has a DOCTYPE
content-part-unreadable = a part is too deep or not UTF-8
content-part-repeated = two parts have the same name
content-part-limit = it has more than { $max } parts
content-expands = it expands too far when unpacked
content-merged-limit = a sheet has more than { $max } merged areas
content-no-workbook = it is no workbook
content-expansion-limit = { $reason }: the limit is 200 times its size, and 1 GiB
content-other = { $extension } data
