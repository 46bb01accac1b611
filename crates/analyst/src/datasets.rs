//! From the user's files to inspected tables with clean copies.

use fumehood_service::Error;
use fumehood_types::analysis::{Dataset, Stage, TableChoice, names_column};
use fumehood_types::{Column, FileId, InspectOptions, Inspection, err, msg};

use crate::job::Job;
use crate::request::MAX_TABLES;

impl Job {
    pub async fn inspect(&mut self) -> Result<(), Error> {
        self.enter(Stage::Inspecting).await?;
        for choice in self.analysis.briefing.files.clone() {
            let first = self.add_dataset(&choice).await?;
            if reads_every_sheet(&choice) {
                self.add_other_sheets(&choice, &first).await?;
            }
        }
        self.check_privacy()?;
        let inputs = self.work.as_inputs(&self.input_files()).await?;
        let outcome = &mut self.analysis.outcome;
        let is_alone = outcome.datasets.len() == 1;
        for (dataset, number) in outcome.datasets.iter_mut().zip(1..) {
            let input = inputs
                .iter()
                .find(|input| Some(&input.id) == dataset.schema.clean_file.as_ref());
            dataset.path = input.map(|input| input.path.clone()).unwrap_or_default();
            dataset.variable = if is_alone {
                "df".to_owned()
            } else {
                format!("df{number}")
            };
        }
        Ok(())
    }

    async fn add_other_sheets(
        &mut self,
        choice: &TableChoice,
        first: &Inspection,
    ) -> Result<(), Error> {
        let others = first.sheets.iter().filter(|sheet| {
            !sheet.is_empty && !sheet.is_hidden && Some(&sheet.name) != first.sheet.as_ref()
        });
        for sheet in others {
            let choice = TableChoice {
                sheet: Some(sheet.name.clone()),
                ..choice.clone()
            };
            let reason = if self.analysis.outcome.datasets.len() >= MAX_TABLES {
                msg!("analyst-too-many-tables", max = MAX_TABLES)
            } else {
                match self.add_dataset(&choice).await {
                    Ok(_) => continue,
                    Err(error @ (Error::Internal(_) | Error::ShuttingDown)) => return Err(error),
                    Err(error) => msg!("common-sentence", clause = error),
                }
            };
            self.analysis.warn(
                "sheet_left_out",
                msg!("analyst-sheet-left-out", sheet.name, first.file, reason),
            );
        }
        Ok(())
    }

    async fn add_dataset(&mut self, choice: &TableChoice) -> Result<Inspection, Error> {
        let privacy = &self.analysis.briefing.privacy;
        let file = &choice.file;
        let options = InspectOptions {
            excluded_columns: privacy.excluded_columns.clone(),
            sample_rows: Some(privacy.sample_rows),
            ..choice.clone().into()
        };
        let mut schema = self
            .analyst
            .service
            .checks
            .inspect_table(self.work.caller(), self.work.user(), file, &options, true)
            .await?;
        self.leftovers.extend(schema.clean_file.clone());
        // Each of the others is read too, or gets a warning of its own.
        if reads_every_sheet(choice) {
            schema
                .warnings
                .retain(|warning| warning.code != "other_sheets");
        }
        for warning in &schema.warnings {
            self.analysis.warn(
                &warning.code,
                msg!("common-about", name = schema.file, reason = warning),
            );
        }
        let file_id =
            FileId::parse(file).ok_or_else(|| Error::NotFound(msg!("analyst-no-file", file)))?;
        self.analysis.outcome.datasets.push(Dataset {
            file_id,
            path: String::new(),
            variable: String::new(),
            schema: schema.clone(),
        });
        Ok(schema)
    }

    /// A misspelt name would leave the column that was meant in plain sight.
    fn check_privacy(&mut self) -> Result<(), Error> {
        let privacy = &self.analysis.briefing.privacy;
        let outcome = &mut self.analysis.outcome;
        let schemas = || outcome.datasets.iter().map(|dataset| &dataset.schema);
        let is_known = |name: &String| {
            schemas().any(|schema| {
                let present = schema.columns.iter().map(|column| &column.name);
                present
                    .chain(&schema.excluded_columns)
                    .any(|column| names_column(name, column))
            })
        };
        let mut named = privacy
            .excluded_columns
            .iter()
            .chain(&privacy.masked_columns);
        if let Some(name) = named.find(|name| !is_known(name)) {
            return err!(Invalid, "analyst-unknown-private", name);
        }
        let mut present = schemas().flat_map(|schema| &schema.columns);
        let is_excluded = |column: &&Column| {
            privacy
                .excluded_columns
                .iter()
                .any(|name| names_column(name, &column.name))
        };
        if let Some(column) = present.find(is_excluded) {
            return err!(Invalid, "analyst-like-excluded", column.name);
        }
        outcome
            .excluded_columns
            .clone_from(&privacy.excluded_columns);
        Ok(())
    }

    /// The clean copies and, unless a column is excluded, the originals. A column's name could be
    /// on a sheet that was not read, so one exclusion keeps every original out.
    pub fn input_files(&self) -> Vec<String> {
        let datasets = &self.analysis.outcome.datasets;
        let clean = datasets
            .iter()
            .filter_map(|dataset| dataset.schema.clean_file.as_ref());
        let originals = datasets
            .iter()
            .map(|dataset| &dataset.file_id)
            .filter(|_| self.analysis.briefing.privacy.excluded_columns.is_empty());
        clean.chain(originals).map(ToString::to_string).collect()
    }
}

/// A header row that was given belongs to one sheet.
fn reads_every_sheet(choice: &TableChoice) -> bool {
    choice.sheet.is_none() && choice.header_row.is_none()
}
