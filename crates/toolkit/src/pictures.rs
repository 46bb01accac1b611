//! Checked images, small enough to send along with a reply.

use fumehood_service::BlobKind;
use fumehood_types::{Artifact, FileId, Handling};
use futures_util::TryStreamExt;

use crate::{Reply, Toolkit};
use fumehood_service::Error;

/// In base64 and with the text, a reply then stays under the 1 MiB that some clients allow.
const MAX_TOTAL_BYTES: u64 = 640 * 1024;
const MAX_PICTURES: usize = 8;
/// What models can look at. SVG is not among them.
const VIEWABLE: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Clone, Debug)]
pub struct Picture {
    pub media_type: String,
    pub content: Vec<u8>,
}

pub(crate) fn is_viewable(handling: Handling, media_type: &str) -> bool {
    handling == Handling::Preview && VIEWABLE.contains(&media_type)
}

pub(crate) fn viewable(artifacts: &[Artifact]) -> Vec<&FileId> {
    artifacts
        .iter()
        .filter(|artifact| is_viewable(artifact.handling, &artifact.media_type))
        .map(|artifact| &artifact.id)
        .collect()
}

impl Toolkit {
    /// An image that does not fit goes as its thumbnail. Returns a note if any was not sent whole.
    pub(crate) async fn pictures(&self, files: &[&FileId]) -> (Vec<Picture>, Option<String>) {
        let (mut pictures, mut room, mut whole) = (Vec::new(), MAX_TOTAL_BYTES, 0);
        for id in files.iter().take(MAX_PICTURES) {
            for kind in [BlobKind::Content, BlobKind::Thumbnail] {
                if let Ok(Some(picture)) = self.picture(id, kind, room).await {
                    room = room.saturating_sub(picture.content.len() as u64);
                    whole += usize::from(kind == BlobKind::Content);
                    pictures.push(picture);
                    break;
                }
            }
        }
        let note = (whole < files.len()).then(|| {
            format!(
                "Not every image fits in a reply: {} shown as thumbnails, {} not shown.",
                pictures.len() - whole,
                files.len() - pictures.len()
            )
        });
        (pictures, note)
    }

    pub(crate) async fn show_file(&self, id: &FileId, caption: &str) -> Reply {
        let (images, note) = self.pictures(&[id]).await;
        let text = format!("{caption}\n{}", note.unwrap_or_default());
        Reply {
            images,
            ..Reply::plain(text.trim_end(), self.max_characters)
        }
    }

    async fn picture(
        &self,
        id: &FileId,
        kind: BlobKind,
        room: u64,
    ) -> Result<Option<Picture>, Error> {
        let download = self
            .service
            .files
            .download(&self.caller, self.user(), id.as_str(), kind)
            .await?;
        if download.size_bytes > room {
            return Ok(None);
        }
        let chunks: Vec<_> = download.content.try_collect().await?;
        Ok(Some(Picture {
            media_type: download.media_type,
            content: chunks.concat(),
        }))
    }
}
