//! Units of measure. A report gives them whatever the privacy, so one is made of known words
//! alone, and no cell's text can pass for it.

const MAX_UNIT_CHARACTERS: usize = 40;
const LABELS: [&str; 5] = ["单位", "單位", "単位", "units", "unit"];
const SIGNS: &str = "%％‰°℃℉$€£¥￥₹₩₽";
const JOINTS: &str = " /()[]（）·*^-.,:'’、，";
const IDEOGRAPHS: &str = "十百千万萬亿億兆元円圆人民币幣美港欧日英镑吨噸克斤两公里米厘毫微平立方亩顷升\
    个個件台户戶次名家辆张只头箱套份笔座岁歲年月周天小时時分钟秒度瓦比点倍每";
const PREFIXES: [&str; 12] = ["", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "g", "t"];
/// These take a prefix and a power, as in `km2`.
const SYMBOLS: &str = "m g s l t a v w wh ah j n pa bar hz mol cal b bit bps ω ohm sv iu";
/// These take a plural.
const WORDS: &str = "thousand million billion trillion lakh crore mn mln bn mio mrd k 000 100 1000 \
    usd eur gbp cny rmb jpy chf cad aud hkd inr krw brl sek nok dkk pln rub u dollar euro pound \
    yuan yen rupee franc cent percent percentage pct point pp ppm ppb ppt psu ntu index ratio \
    count number no pc piece unit item person people head share tonne ton metric gram kilogram lb \
    oz litre liter gallon gal barrel bbl metre meter kilometre kilometer mile mi ft feet foot inch \
    inche yd ha hectare acre sq square cubic sec second min minute h hr hour d day wk week mo \
    month y yr year c f deg degree degc degf celsius fahrenheit kelvin rad mph kph kmh kn knot \
    rpm bpm psi atm mmhg db hp mpg btu watt volt amp byte kib mib gib co2 co2e yyyy yy dd hh utc";
/// These only join others.
const LINKS: [&str; 5] = ["of", "per", "in", "current", "constant"];

fn is_known(word: &str) -> bool {
    let word = word.to_lowercase();
    let symbol = word.strip_suffix(['2', '3', '²', '³']).unwrap_or(&word);
    let singular = word.strip_suffix('s').unwrap_or(&word);
    let is_symbol = |rest| SYMBOLS.split(' ').any(|it| it == rest);
    word.chars().all(|letter| IDEOGRAPHS.contains(letter))
        || WORDS.split(' ').any(|it| it == singular || it == symbol)
        || PREFIXES
            .iter()
            .any(|prefix| symbol.strip_prefix(prefix).is_some_and(is_symbol))
}

/// Such as `kg`, `(m/s)`, `万元` or `thousands of USD`.
pub(crate) fn is_unit(text: &str) -> bool {
    let powers = ["-1", "-2", "-3", "^2", "^3"].iter();
    let bare = powers.fold(text.to_owned(), |text, power| text.replace(power, " "));
    let words = || {
        bare.split(|letter| SIGNS.contains(letter) || JOINTS.contains(letter))
            .filter(|word| !word.is_empty() && !LINKS.contains(word))
    };
    text.chars().nth(MAX_UNIT_CHARACTERS).is_none()
        && words().all(is_known)
        && (words().next().is_some() || text.contains(|letter| SIGNS.contains(letter)))
}

/// As much of the text's opening as is a unit, so that an unknown measure keeps its scale.
fn opening_unit(text: &str) -> Option<&str> {
    let ends = text.match_indices(' ').map(|(end, _)| end);
    let openings = ends.chain([text.len()]).take(MAX_UNIT_CHARACTERS);
    let is_whole = |unit: &str| !LINKS.contains(&unit.rsplit(' ').next().unwrap_or_default());
    let scale = || {
        let measure = text.trim_start_matches(['万', '萬', '亿', '億']);
        (measure.len() < text.len() && measure.chars().count() <= 2)
            .then(|| &text[..text.len() - measure.len()])
    };
    openings
        .map(|end| text[..end].trim_end_matches([' ', ',']))
        .filter(|unit| is_whole(unit) && is_unit(unit))
        .last()
        .or_else(scale)
}

/// The unit in a line such as `单位：万元` or `Revenue (in thousands of USD)`.
pub(crate) fn stated_unit(text: &str) -> Option<String> {
    let lower = text.to_ascii_lowercase();
    // 单位 also means the organisation that made the table, which is no known word.
    let after = |label: &str| {
        lower.match_indices(label).find_map(|(start, _)| {
            let rest = text[start + label.len()..]
                .trim_start()
                .strip_prefix([':', '：'])?;
            opening_unit(
                rest.split([')', '）', ';', '；', '\u{3000}'])
                    .next()?
                    .trim(),
            )
        })
    };
    let scale = || {
        let scales = ["in thousands", "in millions", "in billions"];
        let start = scales.iter().find_map(|words| lower.find(words))?;
        let mut parts = text[start + "in ".len()..].split([')', ',', ';', '.']);
        opening_unit(parts.next()?)
    };
    let labelled = LABELS.into_iter().find_map(after);
    labelled.or_else(scale).map(str::to_owned)
}

/// Whether this opens a row of units.
pub(crate) fn is_unit_label(text: &str) -> bool {
    let text = text.trim_end_matches([':', '：']);
    LABELS.iter().any(|label| label.eq_ignore_ascii_case(text))
}

/// The power of ten in a unit or a heading, such as 4 for `收入（万元）`.
pub(crate) fn scale_in(text: &str) -> Option<i32> {
    const SCALES: [(&str, i32); 8] = [
        ("万亿", 12),
        ("千万", 7),
        ("百万", 6),
        ("亿", 8),
        ("億", 8),
        ("万", 4),
        ("萬", 4),
        ("千元", 3),
    ];
    SCALES
        .iter()
        .find(|(word, _)| text.contains(word))
        .map(|(_, power)| *power)
}
