//! `fumehood template list`.

use fumehood_template::Listed;
use fumehood_types::{TemplateInfo, msg};

use crate::settings::Settings;
use crate::terminal::{note, plain, print, print_table};

pub fn command(settings: &Settings, json: bool) -> anyhow::Result<()> {
    let mut infos = Vec::new();
    for Listed { name, template } in settings.templates()?.list().map_err(plain)? {
        match template {
            Ok(template) => infos.push(template.info()),
            Err(error) => note(msg!("cli-template-left-out", name, error)),
        }
    }
    if json {
        print(serde_json::to_string_pretty(&infos)?);
    } else {
        print_table(
            [
                "NAME",
                "BUILT",
                "PYTHON",
                "SYSTEM",
                "PIP",
                "NPM",
                "DEBIAN",
                "DESCRIPTION",
            ],
            infos.into_iter().map(row),
        );
    }
    Ok(())
}

fn row(info: TemplateInfo) -> [String; 8] {
    [
        info.name,
        info.built_at.map_or("-".into(), |time| time.to_string()),
        info.python_version,
        if info.rootfs { "rootfs" } else { "host" }.to_owned(),
        info.packages.python.len().to_string(),
        info.packages.npm.len().to_string(),
        info.packages.debian.len().to_string(),
        info.description
            .unwrap_or_default()
            .replace(['\n', '\r'], " "),
    ]
}
