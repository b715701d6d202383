"""BRL: the XML policies and vocabularies of BizTalk and Azure Logic Apps."""
