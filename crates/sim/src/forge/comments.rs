//! Comments on pull requests and on commits, as both forges keep them.

use super::{
    comment_record::{Comment, CommentRecord, CommentTarget},
    conventions::now,
    people::User,
    state::{Hub, Records},
};

impl CommentRecord {
    pub fn edit(&mut self, body: String) {
        self.comment.versions.push(body.clone());
        self.comment.body = body;
        self.updated_at = now();
    }
}

impl Records {
    /// The id is drawn under the lock, so that a list is in the order of its ids.
    pub fn add_comment(
        &mut self,
        hub: &Hub,
        target: CommentTarget,
        author: User,
        body: &str,
    ) -> &mut CommentRecord {
        let comment = Comment {
            id: hub.next_id(),
            target,
            body: body.to_owned(),
            versions: vec![body.to_owned()],
            by_person: matches!(author, User::Person(_)),
        };
        let (index, created_at) = (self.comments.len(), now());
        self.comments.push(CommentRecord {
            comment,
            author,
            system: false,
            is_on_line: false,
            created_at,
            updated_at: created_at,
        });
        &mut self.comments[index]
    }

    /// Lists the comments on a target, oldest first.
    pub fn comments_on(&self, target: &CommentTarget) -> Vec<&CommentRecord> {
        self.comments.iter().filter(|record| record.comment.target == *target).collect()
    }

    pub fn comment_mut(&mut self, id: u64) -> Option<&mut CommentRecord> {
        self.comments.iter_mut().find(|record| record.comment.id == id)
    }

    pub fn delete_comment(&mut self, id: u64) {
        self.comments.retain(|record| record.comment.id != id);
    }
}
