//! Choosing among a file's tables.

use fumehood_types::text::shortened;
use fumehood_types::{InspectOptions, Inspection, SheetInfo, TableFault, msg};

use crate::report::warn;
use crate::stop::{Outcome, empty, refuse};

const MAX_SHEETS: usize = 1000;
const MAX_NAMED: usize = 20;

pub(super) struct Sheets {
    all: Vec<SheetInfo>,
    pub chosen: usize,
    is_default: bool,
}

impl Sheets {
    pub fn check_count(count: usize) -> Outcome<()> {
        if count <= MAX_SHEETS {
            return Ok(());
        }
        let message = msg!("table-sheet-limit", max = MAX_SHEETS);
        refuse(TableFault::TooLarge, message)
    }

    /// By name or by place, and otherwise the first that shows anything. A sheet of one column is
    /// often a cover, so it yields to a wider one.
    pub fn choose(
        all: Vec<SheetInfo>,
        is_wide: impl Fn(&str) -> bool,
        options: &InspectOptions,
    ) -> Outcome<Self> {
        Self::check_count(all.len())?;
        let find = |test: &dyn Fn(&SheetInfo) -> bool| all.iter().position(test);
        let found = match &options.sheet {
            Some(wanted) => find(&|sheet| sheet.name == *wanted)
                .or_else(|| find(&|sheet| sheet.name.trim().eq_ignore_ascii_case(wanted.trim())))
                .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1))
                .filter(|index| *index < all.len()),
            None => find(&|sheet| !sheet.is_empty && !sheet.is_hidden && is_wide(&sheet.name))
                .or_else(|| find(&|sheet| !sheet.is_empty && !sheet.is_hidden))
                .or_else(|| find(&|sheet| !sheet.is_empty)),
        };
        match (found, &options.sheet) {
            (Some(chosen), wanted) => Ok(Self {
                all,
                chosen,
                is_default: wanted.is_none(),
            }),
            (None, None) => empty(),
            (None, Some(wanted)) => refuse(
                TableFault::WrongOption,
                msg!(
                    "table-no-sheet",
                    wanted = shortened(wanted, 100),
                    sheets = listed(all.iter())
                ),
            ),
        }
    }

    pub fn name(&self) -> &str {
        &self.all[self.chosen].name
    }

    pub fn describe(&self, inspection: &mut Inspection) {
        inspection.sheet = Some(self.name().to_owned());
        inspection.sheets.clone_from(&self.all);
        let others = self
            .all
            .iter()
            .filter(|sheet| !sheet.is_empty && sheet.name != self.name());
        let others = listed(others);
        if self.is_default && !others.is_empty() {
            let name = self.name();
            let message = msg!("table-other-sheets", name, others);
            warn(inspection, "other_sheets", message);
        }
    }
}

fn listed<'a>(sheets: impl Iterator<Item = &'a SheetInfo>) -> String {
    let names = sheets
        .take(MAX_NAMED)
        .map(|sheet| format!("{:?}", shortened(&sheet.name, 100)));
    names.collect::<Vec<_>>().join(", ")
}
