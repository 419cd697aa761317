package guard

import (
	"encoding/json"
	"fmt"
	"strings"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// usersAnnotation, on the policy, carries Users across a restart of the agent.
const usersAnnotation = v1alpha1.Group + "/users"

// A CEL expression may hold 100,000 characters, and a refusal 5 KiB.
const (
	maxUsersPerNamespace = 12
	maxUsersBytes        = 48 << 10
)

// Users is the part of the shared Namespaces' users that fits into the policy, by Namespace. The
// policy names them in its refusal, and goes on counting each one while it is blind.
type Users map[string]UserList

// UserList is the users of one Namespace.
type UserList struct {
	// Applications are namespace/name.
	Applications []string `json:"applications"`
	// More is true when others are left out.
	More bool `json:"more,omitempty"`
}

func (l UserList) String() string {
	text := strings.Join(l.Applications, ", ")
	if l.More {
		text += " and others"
	}
	return text
}

func (u Users) encode() string {
	text, _ := json.Marshal(u) // Strings and booleans always marshal.
	return string(text)
}

func decodeUsers(text string) (users Users, err error) {
	if err := json.Unmarshal([]byte(text), &users); err != nil {
		return nil, fmt.Errorf("annotation %s of ValidatingAdmissionPolicy %s: %w", usersAnnotation, PolicyName, err)
	}
	return users, nil
}
