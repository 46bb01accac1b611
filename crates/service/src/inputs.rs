//! Chooses the names under which a run sees its files.

use std::collections::HashSet;

use fumehood_engine::InputFile;
use fumehood_store::FileRecord;
use fumehood_types::{Input, names};

use crate::Service;

impl Service {
    pub(crate) fn name_inputs(&self, records: &[FileRecord]) -> (Vec<Input>, Vec<InputFile>) {
        let mut taken = HashSet::new();
        // A name that is already safe goes to its own file, never to one that was renamed.
        let keeps_name: Vec<_> = records
            .iter()
            .map(|record| {
                names::safe_name(&record.name) == record.name && taken.insert(record.name.clone())
            })
            .collect();
        let mut staged: Vec<_> = records
            .iter()
            .zip(keeps_name)
            .map(|(record, keeps_name)| InputFile {
                name: if keeps_name {
                    record.name.clone()
                } else {
                    names::claim_unique(&names::safe_name(&record.name), &mut taken)
                },
                alias: None,
                source: self.store.path_of(&record.id),
            })
            .collect();
        let mut inputs = Vec::new();
        for (record, file) in records.iter().zip(&mut staged) {
            if names::is_usable_as_is(&record.name) && taken.insert(record.name.clone()) {
                file.alias = Some(record.name.clone());
            }
            inputs.push(Input {
                id: record.id.clone(),
                name: record.name.clone(),
                path: format!("input/{}", file.name),
            });
        }
        (inputs, staged)
    }
}
