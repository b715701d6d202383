"""The policies and vocabularies of BizTalk and Logic Apps, in their Business Rules Language."""
