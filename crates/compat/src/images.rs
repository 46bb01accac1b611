//! The images that a run displayed.

use fumehood_service::{BlobKind, Caller, Service};
use fumehood_types::Image;
use futures_util::TryStreamExt;

/// The checked copy. If it cannot be had, the display keeps its other forms.
pub(crate) async fn read(
    service: &Service,
    caller: &Caller,
    image: Option<&Image>,
) -> Option<Vec<u8>> {
    let id = image?.id.as_str();
    let file = service.files.download(caller, None, id, BlobKind::Content);
    let chunks: Vec<_> = file.await.ok()?.content.try_collect().await.ok()?;
    Some(chunks.concat())
}
