//! Dates and times as people write them. One scan tells the form, where trying a list of formats
//! on each cell would take most of the time.

use std::ops::Range;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};

/// Indexes of the two readings.
pub(crate) const DAY_FIRST: usize = 0;
pub(crate) const MONTH_FIRST: usize = 1;

const SECOND: i64 = 1_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;
/// The years 1 to 9999, which are all that a client can parse. An offset can lead out of them.
const CALENDAR: Range<i64> = -719_162 * DAY..2_932_897 * DAY;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Moment {
    /// Microseconds since 1970.
    pub by_order: [Option<i64>; 2],
    /// It had an offset, and is now in UTC.
    pub was_shifted: bool,
    pub has_short_year: bool,
    /// Only those who put the day first write dots.
    pub is_dotted: bool,
}

pub(super) fn read(text: &str) -> Option<Moment> {
    let mut scanner = Scanner(text);
    let mut moment = Moment::default();
    let days = scanner.date(&mut moment)?;
    let mut time = 0;
    if !scanner.0.is_empty() {
        if !scanner.eat("T") {
            scanner.eat(",");
            scanner.skip_spaces();
        }
        time = scanner.time()?;
        let offset = scanner.offset()?;
        moment.was_shifted = offset != 0;
        time -= offset;
    }
    moment.by_order = days.map(|day| Some(day? + time).filter(|at| CALENDAR.contains(at)));
    (scanner.0.is_empty() && moment.by_order != [None; 2]).then_some(moment)
}

const EPOCH: Date = civil::date(1970, 1, 1);

pub(crate) fn midnight(year: u32, month: u32, day: u32) -> Option<i64> {
    let year = i16::try_from(year).ok().filter(|year| *year > 0)?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(EPOCH).as_secs() * 1_000_000)
}

/// ISO 8601 with `separator` before the time, and a fraction of 0, 3 or 6 digits.
pub(crate) fn spell_moment(micros: i64, separator: char) -> Option<String> {
    let since_epoch = SignedDuration::from_micros(micros);
    let moment = DateTime::from(EPOCH).checked_add(since_epoch).ok()?;
    let digits = match (moment.millisecond(), moment.microsecond()) {
        (0, 0) => 0,
        (_, 0) => 3,
        _ => 6,
    };
    Some(format!(
        "{}{separator}{:.digits$}",
        moment.date(),
        moment.time()
    ))
}

struct Scanner<'a>(&'a str);

impl Scanner<'_> {
    #[inline]
    fn eat(&mut self, wanted: &str) -> bool {
        self.0
            .strip_prefix(wanted)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    #[inline]
    fn eat_any(&mut self, wanted: &[&str]) -> bool {
        wanted.iter().any(|word| self.eat(word))
    }

    fn skip_spaces(&mut self) {
        self.0 = self.0.trim_start();
    }

    /// The value, and how many digits it had.
    #[inline]
    fn digits(&mut self, most: usize) -> Option<(u32, usize)> {
        let mut value = 0;
        let mut count = 0;
        for digit in self.0.bytes().take(most).take_while(u8::is_ascii_digit) {
            value = value * 10 + u32::from(digit - b'0');
            count += 1;
        }
        self.0 = &self.0[count..];
        (count > 0).then_some((value, count))
    }

    #[inline]
    fn two_digits(&mut self) -> Option<u32> {
        Some(self.digits(2)?.0)
    }

    fn date(&mut self, moment: &mut Moment) -> Option<[Option<i64>; 2]> {
        let Some((first, length)) = self.digits(4) else {
            let month = self.month_name()?;
            let day = self.two_digits()?;
            self.skip_joint();
            return Some([midnight(self.year(moment)?, month, day); 2]);
        };
        if length == 4 && self.eat("-") {
            let month = self.two_digits().filter(|_| self.eat("-"))?;
            return Some([midnight(first, month, self.two_digits()?); 2]);
        } else if length == 4 && self.eat_any(&["年", "년"]) {
            self.skip_spaces();
            let month = self.two_digits().filter(|_| self.eat_any(&["月", "월"]))?;
            self.skip_spaces();
            let day = self.two_digits()?;
            self.eat_any(&["日", "号", "일"]);
            return Some([midnight(first, month, day); 2]);
        }
        let separator = match self.0.as_bytes() {
            [b'-' | b'/' | b'.', b'0'..=b'9', ..] if length != 3 => &self.0[..1],
            _ if length <= 2 => {
                self.skip_joint();
                let month = self.month_name()?;
                return Some([midnight(self.year(moment)?, month, first); 2]);
            }
            _ => return None,
        };
        self.0 = &self.0[1..];
        let (second, second_length) = self.digits(2).filter(|_| self.eat(separator))?;
        if length == 4 {
            return Some([midnight(first, second, self.two_digits()?); 2]);
        }
        let year = self.year(moment)?;
        moment.is_dotted = separator == ".";
        let is_version = moment.is_dotted && moment.has_short_year && length + second_length < 4;
        (!is_version).then(|| [midnight(year, second, first), midnight(year, first, second)])
    }

    /// What stands between a day and the next part, as in `1st of` or `15, `.
    fn skip_joint(&mut self) {
        self.eat_any(&["st", "nd", "rd", "th"]);
        self.0 = self.0.trim_start_matches([' ', ',', '-', '/', '.']);
        self.eat("of ");
    }

    fn month_name(&mut self) -> Option<u32> {
        let length = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (word, rest) = self.0.split_at(length);
        let opening = word
            .as_bytes()
            .first_chunk::<3>()?
            .map(|letter| letter.to_ascii_lowercase());
        let (month, name) = (1..)
            .zip(MONTHS)
            .find(|(_, name)| name.as_bytes().first_chunk() == Some(&opening))?;
        if !name.get(..length)?.eq_ignore_ascii_case(word) {
            return None;
        }
        self.0 = rest.trim_start_matches([' ', ',', '-', '/', '.']);
        // `MAR1024` is a code.
        (self.0.len() < rest.len()).then_some(month)
    }

    fn year(&mut self, moment: &mut Moment) -> Option<u32> {
        match self.digits(4)? {
            (year, 4) => Some(year),
            (year, 2) => {
                moment.has_short_year = true;
                Some(year + if year < 69 { 2000 } else { 1900 })
            }
            _ => None,
        }
    }

    fn time(&mut self) -> Option<i64> {
        let mut hour = self
            .two_digits()
            .filter(|_| self.eat_any(&[":", "时", "時", "点"]))?;
        let minute = self.two_digits()?;
        let mut second = 0;
        let mut micros = 0;
        if self.eat(":") || (self.eat("分") && !self.0.is_empty()) {
            second = self.two_digits()?;
            if self.eat_any(&[".", ","]) {
                let (fraction, length) = self.digits(9)?;
                micros = i64::from(fraction) * SECOND / 10_i64.pow(u32::try_from(length).ok()?);
            }
            self.eat("秒");
        }
        self.skip_spaces();
        if (1..=12).contains(&hour) {
            if self.eat_any(&["AM", "am"]) {
                hour %= 12;
            } else if self.eat_any(&["PM", "pm"]) {
                hour = hour % 12 + 12;
            }
        }
        (hour < 24 && minute < 60 && second < 60)
            .then(|| i64::from(hour * 3600 + minute * 60 + second) * SECOND + micros)
    }

    fn offset(&mut self) -> Option<i64> {
        self.skip_spaces();
        self.eat_any(&["Z", "UTC", "GMT"]);
        let sign = if self.eat("+") {
            1
        } else if self.eat("-") {
            -1
        } else {
            return Some(0);
        };
        let hours = self.two_digits().filter(|hours| *hours < 24)?;
        self.eat(":");
        let minutes = self.two_digits().unwrap_or(0);
        Some(sign * i64::from(hours * 60 + minutes) * 60 * SECOND)
    }
}
