//! Which fork server suits a piece of code. A fork costs in proportion to what is loaded, so
//! the smallest tier that covers the code's imports is the fastest. A wrong guess costs only time.

use fumehood_types::Language;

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
    pub fn for_code(code: &str) -> Self {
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

    pub fn modules(self) -> &'static [&'static str] {
        const MODULES: [&str; 10] = [
            "numpy",
            "pandas",
            "matplotlib.pyplot",
            "scipy.stats",
            "seaborn",
            "sklearn.linear_model",
            "sklearn.model_selection",
            "statsmodels.api",
            "sympy",
            "openpyxl",
        ];
        match self {
            Self::Bare | Self::Node => &[],
            Self::Tables => &MODULES[..2],
            Self::Charts => &MODULES[..3],
            Self::Science => &MODULES,
        }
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
            ("import os, numpy as np", Tier::Tables),
            ("import pandas as pd\npd.Series([1]).plot()", Tier::Charts),
            (
                "from sklearn.svm import SVC\nimport matplotlib",
                Tier::Science,
            ),
        ] {
            assert_eq!(Tier::for_code(code), tier, "{code}");
        }
    }
}
