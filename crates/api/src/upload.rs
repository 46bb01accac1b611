//! The form of an upload.

use axum::extract::Request;
use axum::http::header;
use fumehood_http::form::{EXPECTED, Form, file_name, malformed};
use fumehood_http::{Problem, header_text};
use fumehood_service::{Caller, Received, Service, UploadOptions};
use fumehood_types::msg;
use futures_util::TryStreamExt;
use multer::SizeLimit;

const MAX_TEXT_BYTES: u64 = 4096;

/// Bytes of any type.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct UploadForm {
    file: Binary,
    /// Replaces the file name of the `file` part.
    name: Option<String>,
    user: Option<String>,
    conversation: Option<String>,
}

pub(crate) async fn read_upload(
    service: &Service,
    caller: &Caller,
    request: Request,
) -> Result<(Received, UploadOptions), Problem> {
    let content_type = header_text(request.headers(), header::CONTENT_TYPE);
    let boundary = content_type
        .and_then(|text| multer::parse_boundary(text).ok())
        .ok_or_else(|| Problem::invalid(EXPECTED))?;
    let limits = SizeLimit::new()
        .per_field(MAX_TEXT_BYTES)
        .for_field("file", u64::MAX);
    let mut form = Form::new(request, boundary, limits);

    let mut file = None;
    let mut name = None;
    let mut user = None;
    let mut conversation = None;
    while let Some(part) = form.parts.next_field().await.map_err(malformed)? {
        let slot = match part.name() {
            Some("file") if file.is_none() => {
                let name = file_name(&part);
                let content = form.content(part).map_err(malformed);
                file = Some((service.files.receive(caller, content).await?, name));
                continue;
            }
            Some("name") if name.is_none() => &mut name,
            Some("user") if user.is_none() => &mut user,
            Some("conversation") if conversation.is_none() => &mut conversation,
            other => {
                return Err(Problem::invalid(msg!(
                    "api-form-part",
                    name = other.unwrap_or_default(),
                    expected = EXPECTED
                )));
            }
        };
        let text = String::from_utf8(part.bytes().await.map_err(malformed)?.into());
        *slot = Some(text.map_err(|_| Problem::invalid(msg!("api-form-not-utf8")))?);
    }
    let (received, file_name) = file.ok_or_else(|| Problem::invalid(EXPECTED))?;
    let options = UploadOptions {
        name: name.unwrap_or(file_name),
        user,
        conversation,
    };
    Ok((received, options))
}
