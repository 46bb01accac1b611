//! PNG, JPEG and WebP: decoded whole, within limits, into a thumbnail.

use std::fs::File;
use std::io::{BufRead, Cursor, Write};

use fumehood_types::{Handling, Summary, msg};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbaImage};

use crate::report::{Checked, Report, Stop, hold};
use crate::text::reread;

const THUMBNAIL_SIDE: u32 = 256;
const MAX_PNG_PIXELS: u64 = 64_000_000;
/// The JPEG and WebP decoders need working memory of up to twice the picture's size.
const MAX_OTHER_PIXELS: u64 = 40_000_000;
const MAX_SIDE: u32 = 65_535;
const MAX_DECODED_BYTES: u64 = 256 << 20;

pub(crate) fn check(
    content: &mut File,
    format: ImageFormat,
    thumbnail: &mut File,
) -> Checked<Report> {
    if format == ImageFormat::Jpeg && !last_scan_ends(reread(content)?)? {
        return Err(Stop::damaged_by(msg!("content-picture-cut")));
    }
    let mut reader = ImageReader::with_format(reread(content)?, format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if !within_limits(format, width, height) || decoder.total_bytes() > MAX_DECODED_BYTES {
        return hold(msg!("content-picture-size", width, height));
    }
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    if width.max(height) > THUMBNAIL_SIDE {
        picture =
            shrink(&picture).unwrap_or_else(|| picture.thumbnail(THUMBNAIL_SIDE, THUMBNAIL_SIDE));
    }
    picture.apply_orientation(orientation);
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
    picture.write_with_encoder(encoder)?;
    thumbnail.write_all(&png)?;

    let summary = Summary::Image { width, height };
    Ok(Report {
        has_thumbnail: true,
        ..Report::new(format.to_mime_type(), Handling::Preview, Some(summary))
    })
}

/// A box filter for 8-bit RGB and RGBA, which is what charts are. Every chart waits for this,
/// and summing whole rows first makes it several times faster than the library's.
fn shrink(picture: &DynamicImage) -> Option<DynamicImage> {
    match picture {
        DynamicImage::ImageRgb8(_) => shrink_pixels::<3>(picture),
        DynamicImage::ImageRgba8(_) => shrink_pixels::<4>(picture),
        _ => None,
    }
}

fn shrink_pixels<const CHANNELS: usize>(picture: &DynamicImage) -> Option<DynamicImage> {
    let (width, height) = (picture.width(), picture.height());
    let fit = |side: u32| (side * THUMBNAIL_SIDE / width.max(height)).max(1);
    let (new_width, new_height) = (fit(width), fit(height));
    let mut rows = picture.as_bytes().chunks_exact(width as usize * CHANNELS);
    let mut sums = vec![0_u32; width as usize * CHANNELS];
    let columns: Vec<_> = (0..=new_width).map(|x| x * width / new_width).collect();
    let mut pixels = Vec::with_capacity((new_width * new_height * 4) as usize);
    for y in 0..new_height {
        let row_count = (y + 1) * height / new_height - y * height / new_height;
        sums.fill(0);
        for row in rows.by_ref().take(row_count as usize) {
            for (sum, &sample) in sums.iter_mut().zip(row) {
                *sum = sum.wrapping_add(sample.into());
            }
        }
        for edges in columns.windows(2) {
            let area = (edges[1] - edges[0]) * row_count;
            let mut totals = [0; CHANNELS];
            for sum in &sums.as_chunks::<CHANNELS>().0[edges[0] as usize..edges[1] as usize] {
                totals = std::array::from_fn(|channel| totals[channel] + sum[channel]);
            }
            let mean = |total: &u32| u8::try_from(total / area).unwrap_or(u8::MAX);
            let pixel: [u8; 4] =
                std::array::from_fn(|channel| totals.get(channel).map_or(u8::MAX, mean));
            pixels.extend_from_slice(&pixel);
        }
    }
    RgbaImage::from_raw(new_width, new_height, pixels).map(DynamicImage::from)
}

/// Whether the header of an embedded picture promises a size that would pass as a file.
pub(crate) fn is_safe_to_embed(bytes: &[u8]) -> bool {
    image::guess_format(bytes).is_ok_and(|format| {
        ImageReader::with_format(Cursor::new(bytes), format)
            .into_dimensions()
            .is_ok_and(|(width, height)| within_limits(format, width, height))
    })
}

fn within_limits(format: ImageFormat, width: u32, height: u32) -> bool {
    let max_pixels = if format == ImageFormat::Png {
        MAX_PNG_PIXELS
    } else {
        MAX_OTHER_PIXELS
    };
    width.max(height) <= MAX_SIDE && u64::from(width) * u64::from(height) <= max_pixels
}

/// The JPEG decoder fills in a truncated picture without complaint, so look for its end marker.
fn last_scan_ends(jpeg: impl BufRead) -> Checked<bool> {
    let mut previous = 0;
    let mut ended = false;
    for byte in jpeg.bytes() {
        let byte = byte?;
        if previous == 0xff && matches!(byte, 0xd9 | 0xda) {
            ended = byte == 0xd9;
        }
        previous = byte;
    }
    Ok(ended)
}

impl From<ImageError> for Stop {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) => error.into(),
            ImageError::Limits(_) => Self::Review(msg!("content-picture-too-large")),
            other => Self::damaged(other),
        }
    }
}
