//! The calls that take a path. Any other string is only a string, however it looks.

use super::calls::{Argument, Call};
use crate::meaning::Meaning;
use crate::paths::Access;

const FIRST_KEYWORDS: &str = "file path fname filename fp filepath_or_buffer path_or_buf \
    path_or_buffer io excel_writer source name src top pathname database";
const SECOND_KEYWORDS: &str = "dst where filename";

/// Methods of a `pathlib` path.
const READS_ITSELF: &str =
    "read_text read_bytes iterdir glob rglob walk exists is_file is_dir stat";
const WRITES_ITSELF: &str = "write_text write_bytes mkdir touch unlink rmdir chmod rename";

/// Functions of any module.
const OPENS: &str = "open FileIO ZipFile GzipFile TarFile";
const READS: &str = "listdir scandir glob iglob readlink getsize getmtime isfile isdir read_csv \
    read_table read_fwf read_excel read_json read_parquet read_feather read_orc read_pickle \
    read_hdf read_html read_xml read_stata read_sas read_spss ExcelFile ParquetFile \
    load_workbook open_workbook loadtxt genfromtxt fromfile memmap loadmat imread";
const WRITES: &str = "makedirs mkdir rmdir rmtree unlink ExcelWriter FileHandler";
const WRITES_SECOND: &str = "write_table write_feather copyfile copytree copy2";

/// Functions whose last name means something else in other modules.
const READS_BY_FULL_NAME: &str = "os.walk os.stat os.lstat os.access os.path.exists numpy.load \
    joblib.load sqlite3.connect shutil.copy shutil.copy2 shutil.copyfile shutil.copytree \
    os.symlink os.link";
const WRITES_BY_FULL_NAME: &str = "os.remove os.chmod os.truncate os.rename os.replace shutil.move";
const WRITES_SECOND_BY_FULL_NAME: &str =
    "shutil.copy shutil.move os.rename os.replace os.symlink os.link joblib.dump";

/// Methods of tables, figures, images and workbooks, and functions of the same names.
const SAVES: &str = "to_csv to_excel to_json to_parquet to_feather to_pickle to_hdf to_html \
    to_latex to_markdown to_stata to_xml savefig save savez savez_compressed savetxt savemat \
    imsave tofile write_html write_image extractall";

pub(super) fn paths_in<'c>(call: &'c Call) -> impl Iterator<Item = (&'c Argument<'c>, Access)> {
    let first = || call.argument(0, FIRST_KEYWORDS);
    let paths = match (&call.receiver.meaning, call.function.as_deref()) {
        (Meaning::Text(_), _) => [Some(&call.receiver).zip(access_to_itself(call)), None],
        // The code's own objects may `save` too, so there the argument must look like a file.
        _ if is_in(SAVES, &call.method) => {
            let file = first().filter(|argument| match &argument.meaning {
                Meaning::Text(text) => call.method != "save" || text.start.contains(['/', '.']),
                _ => false,
            });
            [file.zip(Some(Access::Write)), None]
        }
        (_, Some(function)) => {
            let writes_second =
                is_in(WRITES_SECOND, &call.method) || is_in(WRITES_SECOND_BY_FULL_NAME, function);
            let second = writes_second.then(|| call.argument(1, SECOND_KEYWORDS));
            [
                access_to_first(call, function).and_then(|access| Some((first()?, access))),
                second.flatten().zip(Some(Access::Write)),
            ]
        }
        _ => [None, None],
    };
    paths.into_iter().flatten()
}

fn access_to_itself(call: &Call) -> Option<Access> {
    match call.method.as_str() {
        "open" => Some(by_mode(call, 0)),
        method if is_in(READS_ITSELF, method) => Some(Access::Read),
        method => is_in(WRITES_ITSELF, method).then_some(Access::Write),
    }
}

fn access_to_first(call: &Call, function: &str) -> Option<Access> {
    let method = call.method.as_str();
    if function == "os.chdir" {
        Some(Access::Enter)
    } else if is_in(OPENS, method) {
        Some(by_mode(call, 1))
    } else if is_in(READS, method) || is_in(READS_BY_FULL_NAME, function) {
        Some(Access::Read)
    } else {
        (is_in(WRITES, method) || is_in(WRITES_BY_FULL_NAME, function)).then_some(Access::Write)
    }
}

fn by_mode(call: &Call, position: usize) -> Access {
    Access::by_mode(call.argument(position, "mode").map(|mode| &mode.meaning))
}

fn is_in(names: &str, name: &str) -> bool {
    names.contains(name) && names.split(' ').any(|listed| listed == name)
}
