//! Which fork server suits a piece of code. A fork costs in proportion to what is loaded, so
//! the smallest tier that covers the code's imports is the fastest. A wrong guess costs only time.

use fumehood_template::Template;
use fumehood_types::Language;

/// Each with its package, in the order in which the tiers add them.
const LIBRARIES: [(&str, &str); 10] = [
    ("numpy", "numpy"),
    ("pandas", "pandas"),
    ("matplotlib.pyplot", "matplotlib"),
    ("scipy.stats", "scipy"),
    ("seaborn", "seaborn"),
    ("sklearn.linear_model", "scikit-learn"),
    ("sklearn.model_selection", "scikit-learn"),
    ("statsmodels.api", "statsmodels"),
    ("sympy", "sympy"),
    ("openpyxl", "openpyxl"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Tier {
    Bare,
    Tables,
    Charts,
    Science,
    /// A bare fork that has become Node.
    Node,
}

impl Tier {
    /// Those with a fork server of their own.
    pub const SERVED: [Self; 4] = [Self::Bare, Self::Tables, Self::Charts, Self::Science];

    /// A context's later code is unknown, so Python gets what most analyses use.
    pub fn for_context(language: Language) -> Self {
        match language {
            Language::Python => Self::Charts,
            Language::Javascript | Language::Typescript => Self::Node,
            Language::Bash => Self::Bare,
        }
    }

    /// Looks for whole words anywhere, which also catches `importlib.import_module("pandas")`.
    pub fn for_code(code: &str, preload: &[String]) -> Self {
        let is_preloaded = |word| preload.iter().any(|it| it.split('.').next() == Some(word));
        let words =
            code.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let mut tier = Self::Bare;
        let mut plots = false;
        for word in words {
            plots |= matches!(word, "plot" | "hist" | "boxplot");
            tier = tier.max(match word {
                "numpy" | "pandas" | "pyarrow" => Self::Tables,
                "matplotlib" | "pylab" => Self::Charts,
                "scipy" | "seaborn" | "sklearn" | "statsmodels" | "sympy" => Self::Science,
                _ if is_preloaded(word) => Self::Tables,
                _ => Self::Bare,
            });
        }
        // `frame.plot()` imports matplotlib without naming it.
        if tier == Self::Tables && plots {
            Self::Charts
        } else {
            tier
        }
    }

    /// The tier's libraries that the template has, then the template's own choice.
    pub fn modules(self, template: &Template) -> Vec<&str> {
        let count = match self {
            Self::Bare | Self::Node => return Vec::new(),
            Self::Tables => 2,
            Self::Charts => 3,
            Self::Science => LIBRARIES.len(),
        };
        let installed = LIBRARIES[..count]
            .iter()
            .filter(|(_, package)| template.packages.contains_key(*package));
        let own = template.preload.iter().map(String::as_str);
        installed.map(|(module, _)| *module).chain(own).collect()
    }

    /// The tier whose fork server this one uses: the lowest that loads the same modules.
    pub fn served_by(self, template: &Template) -> Self {
        let modules = self.modules(template);
        let mut tiers = Self::SERVED.into_iter();
        tiers
            .find(|tier| tier.modules(template) == modules)
            .unwrap_or(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_covering_tier_is_chosen() {
        for (code, tier) in [
            ("x = 1 + 1", Tier::Bare),
            ("red_pandas = plot = 2", Tier::Bare),
            ("from shapely import Point", Tier::Tables),
            ("import os, numpy as np", Tier::Tables),
            ("import pandas as pd\npd.Series([1]).plot()", Tier::Charts),
            (
                "from sklearn.svm import SVC\nimport matplotlib",
                Tier::Science,
            ),
        ] {
            assert_eq!(
                Tier::for_code(code, &["shapely.ops".into()]),
                tier,
                "{code}"
            );
        }
    }
}
