//! A gzipped body, unpacked a few KiB at a time however much it swells.

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::GzDecoder;
use fumehood_service::Error;
use fumehood_types::msg;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};

pub(super) type Chunks = BoxStream<'static, Result<Bytes, Error>>;

pub(super) fn gunzip(packed: Chunks) -> Chunks {
    let state = Some((packed, Bytes::new(), GzDecoder::new(Vec::new())));
    let unpacked = stream::try_unfold(state, |state| async move {
        let Some((mut packed, mut unread, mut decoder)) = state else {
            return Ok(None);
        };
        while unread.is_empty() {
            match packed.try_next().await? {
                Some(chunk) => unread = chunk,
                None => return Ok(Some((Bytes::from(decoder.finish().map_err(broken)?), None))),
            }
        }
        // One write yields at most one of the decoder's buffers.
        match decoder.write(&unread).map_err(broken)? {
            0 => return Err(broken(io::Error::other("something follows its end"))),
            taken => unread.advance(taken),
        }
        let piece = Bytes::from(std::mem::take(decoder.get_mut()));
        Ok::<_, Error>(Some((piece, Some((packed, unread, decoder)))))
    });
    unpacked.boxed()
}

#[expect(clippy::needless_pass_by_value, reason = "it is called from map_err")]
fn broken(error: io::Error) -> Error {
    Error::Invalid(msg!("adapter-bad-gzip", error))
}
